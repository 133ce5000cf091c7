-- The score command. The operators exist here and nowhere else.
-- Replies with a refusal's code, or { outcome, value, total, position, ties above, distinct scores above }.
local bans = require("bans")
local entries = require("entries")
local index = require("index")
local origins = require("origins")
local positions = require("positions")
local rankings = require("rankings")
local scores = require("scores")
local standings = require("standings")
local update_ids = require("update_ids")
local call = redis.call

local updates = {}
local BEST, SET = constants.BEST, constants.SET
local UNCHANGED, CHANGED, DUPLICATE = 0, 1, 2

-- The score that the player should have now, or nil on overflow. An increment comes as { delta, result from zero }.
local function operate(operator, old, score)
  if operator == SET then return score end
  if not old then return operator == BEST and score or score[2] end
  if operator == BEST then return scores.before(score, old) and score or old end
  return scores.add(old, score[1])
end

local function reply(r, outcome, player, value, detail, band, slot)
  if detail == 0 or not value then return { outcome, value } end
  local position = positions.of(r, value .. player, band, slot)
  if detail == 1 then return { outcome, value, r.total, position } end
  return { outcome, value, r.total, position, standings.ties(r, scores.of_value(value)) }
end

local function too_many_segments(whole, segment)
  return not segment.exists and call("SCARD", whole.siblings) - (whole.exists and 1 or 0) >= constants.MAX_SEGMENTS
end

local function move(batch, r, player, hash, bucket, old_value, value, metadata)
  local band, slot = entries.put(r, player, bucket, old_value, value)
  entries.set_metadata(r, player, metadata)
  batch.rows[#batch.rows + 1] = { r.name, player, hash, value, metadata or nil }
  return band, slot
end

function updates.apply(
  batch, name, player, hash, operator, score, time, time_is_given, detail, digest, metadata, segment_name, origin
)
  local r = rankings.open(name)
  local gone = rankings.gone(r)
  if gone == "dropped" then return gone end
  local value, bucket = index.find(r, player, hash)
  value = not gone and value
  if (origin and not origins.advance(r.board.token, origin, hash))
    or (digest and update_ids.seen(digest, batch.second)) then
    return reply(r, DUPLICATE, player, value, detail)
  end
  if r.period <= r.board.sealed or operator == constants.TOO_LATE then return "sealed" end
  if bans.holds(player) then return "banned" end
  if r.hidden > 0 then value, bucket = bans.match(batch, r, player, hash) end

  -- Decide everything before the first write, so that a refusal leaves nothing behind.
  local old_score = value and scores.of_value(value)
  local new_score = operate(operator, old_score, score)
  if not new_score then return "overflow" end
  local segment, segment_value, segment_bucket, segment_score
  if segment_name then
    segment = rankings.open(segment_name)
    if too_many_segments(r, segment) then return "segments" end
    segment_value, segment_bucket = bans.match(batch, segment, player, hash)
    segment_score = operate(operator, segment_value and scores.of_value(segment_value), score)
    if not segment_score then return "overflow" end
  end

  if not time_is_given then
    time = math.max(time, batch.clock + 1)
    batch.clock = time
  end
  if digest then
    update_ids.remember(digest, batch.id_expiry)
    batch.ids[#batch.ids + 1] = digest
  end
  if segment and not (segment_value and scores.of_value(segment_value) == segment_score) then
    move(batch, segment, player, hash, segment_bucket, segment_value, scores.stamp(segment_score, time), metadata)
  end
  if new_score == old_score then return reply(r, UNCHANGED, player, value, detail) end
  local new_value = scores.stamp(new_score, time)
  return reply(r, CHANGED, player, new_value, detail, move(batch, r, player, hash, bucket, value, new_value, metadata))
end

return updates
