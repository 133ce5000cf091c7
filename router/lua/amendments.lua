-- Removals and corrections: what changes a player's entries other than an update.
local batch = require("batch")
local entries = require("entries")
local erasures = require("erasures")
local history = require("history")
local index = require("index")
local operators = require("operators")
local rankings = require("rankings")

local amendments = {}

-- `value_for` gives an entry's new value, false to delete it, or nil to leave it.
local function amend(c, event, with_segments, value_for)
  local r, hash = rankings.open(c.ranking), index.hash(c.player)
  if r.board.dropped then return { constants.OUTCOME_DROPPED } end
  if rankings.gone(r) or r.period <= r.board.sealed and not c.even_sealed then return { constants.OUTCOME_SEALED } end
  if c.job and erasures.is_over(c.job) then return { constants.OUTCOME_DUPLICATE } end
  if c.job then erasures.note_over(c.job) end
  local places, first = {}, nil
  local function visit(e)
    if not e.value then return false end
    local value = value_for(e)
    first = first or e.r
    places[#places + 1] = history.place(e.r)
    places[#places + 1] = value ~= nil and history.state_of(e)
    if value ~= nil then entries.change(e, value, false, false, value and e.hidden) end
    return true
  end
  if with_segments then
    entries.each_in_period(r, c.player, hash, visit)
  else
    visit(entries.find({}, r, c.player, hash))
  end
  if #places == 0 then return { constants.OUTCOME_UNCHANGED } end
  event.player, event.hash, event.key, event.time_is_given = c.player, hash, c.key, false
  local _, before = table.remove(places, 1), table.remove(places, 1)
  history.note(event, event, batch.time, true, entries.find({}, first, c.player, hash), before, places[1] and places)
  return { constants.OUTCOME_CHANGED }
end

function amendments.remove(c)
  return amend(c, { operation = constants.OPERATION_REMOVE, score = false }, c.with_segments, function()
    return false
  end)
end

function amendments.correct(c)
  local event = { operation = constants.OPERATION_CORRECT, score = c.score }
  local r = rankings.open(c.ranking)
  if not operators.can_use(event, r.is_league and r.columns - 1 or r.columns) then
    return { constants.OUTCOME_UNUSABLE }
  end
  return amend(c, event, true, function(e)
    local old, group = history.value_of(e)
    local value = operators.corrected({ value = old }, c.score, batch.time, e.r.segment ~= "")
    return value and group .. value or nil
  end)
end

return amendments
