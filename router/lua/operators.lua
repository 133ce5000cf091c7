-- What an update makes of one entry. The operators exist here and nowhere else.
local entries = require("entries")
local scores = require("scores")

local operators = {}
local UNCHANGED, CHANGED, KEEP = constants.OUTCOME_UNCHANGED, constants.OUTCOME_CHANGED, entries.KEEP
local JUDGED_EARLIER = {
  [constants.OPERATION_TOO_LATE] = true, [constants.OPERATION_REPEAT] = true, [constants.OPERATION_TOO_OLD] = true,
}

-- Each returns an outcome and, if the entry must be written, its value, confirmation and metadata.
local function best(e, c, time)
  local old = scores.of_value(e.value)
  if scores.before(c.score, old) then return CHANGED, scores.stamp(c.score, time), false, c.metadata end
  if c.time_is_given and c.score == old and time < scores.time(e.value) then
    return UNCHANGED, scores.stamp(old, time), e.confirmed, c.metadata
  end
  return UNCHANGED
end

local function set(e, c, time)
  local latest = e.confirmed or scores.time(e.value)
  if c.operation == constants.OPERATION_SET_IF_LATEST and time < latest then return constants.OUTCOME_STALE end
  if c.score ~= scores.of_value(e.value) then return CHANGED, scores.stamp(c.score, time), false, c.metadata end
  return UNCHANGED, e.value, time > latest and time or e.confirmed, c.metadata or KEEP
end

local function increment(e, c, time, limits)
  local old, sum = e.value and scores.of_value(e.value), c.score[2]
  if old then sum = scores.add(old, c.score[1]) end
  if not sum then return constants.OUTCOME_OVERFLOW end
  if limits then sum = scores.clamp(sum, limits[1], limits[2]) end
  if c.bounds and (scores.before(sum, c.bounds[1]) or not scores.before(sum, c.bounds[2])) then
    return constants.OUTCOME_OUT_OF_BOUNDS
  end
  local outcome = sum == old and UNCHANGED or CHANGED
  -- A late step leaves what it would have left had it come in its turn.
  if old and c.time_is_given and time < scores.time(e.value) then
    return outcome, sum ~= old and scores.stamp(sum, scores.time(e.value)), e.confirmed, KEEP
  end
  if sum == old then return outcome, c.metadata and e.value, e.confirmed, c.metadata end
  return outcome, scores.stamp(sum, time), false, c.metadata
end

function operators.decide(e, c, time, limits)
  local operation = c.operation
  if operation == constants.OPERATION_INCREMENT then return increment(e, c, time, limits) end
  if not e.value then return CHANGED, scores.stamp(c.score, time), false, c.metadata end
  return (operation == constants.OPERATION_BEST and best or set)(e, c, time)
end

-- The value that a correction gives an entry, or false. A segment only loses a better score.
function operators.corrected(e, score, time, is_segment)
  local old = e.value and scores.of_value(e.value)
  if not old or old == score or is_segment and scores.before(score, old) then return false end
  return scores.stamp(score, time)
end

function operators.can_use(c, columns)
  local score = c.score
  if c.operation == constants.OPERATION_INCREMENT then
    return score[2] and scores.is_well_formed(score[1], columns) and scores.is_well_formed(score[2], columns)
  end
  return JUDGED_EARLIER[c.operation] or not score[2] and scores.is_well_formed(score, columns)
end

return operators
