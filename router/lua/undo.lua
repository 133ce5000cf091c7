-- The commands of an undo (see engine/jobs/undoing.py). The job works out what an entry should have held
-- when its watch began; whatever has raced with it since is applied on top, here.
local bans = require("bans")
local batch = require("batch")
local entries = require("entries")
local facts = require("facts")
local history = require("history")
local rankings = require("rankings")
local replay = require("replay")
local scores = require("scores")
local shard = require("shard")
local teams = require("teams")
local update_ids = require("update_ids")

local undo = {}
local LAPSED = { constants.OUTCOME_LAPSED }

-- The number stops a runner that was overtaken from moving or ending a later watch.
-- The reply's `total` is when the last event before the watch was received.
function undo.watch(c)
  local board = facts.board(c.board)
  if c.number < facts.number("shard", "watch_version") or board.dropped then return LAPSED end
  batch.set_fact("shard", "watch_version", shard.text(c.number))
  board.watch = c.seconds > 0 and cmsgpack.pack(c.number, c.low, c.high, batch.second + c.seconds)
  batch.set_fact(c.board, "watch", board.watch)
  return { constants.OUTCOME_CHANGED, false, batch.received }
end

local function is_watched(board, c)
  local is_being_erased = facts.erasures > 0 and facts.get("erasures", c.player)
  return history.watch(board, c.hash) == c.watch and not is_being_erased
end

function undo.restore(c)
  local r = rankings.open(c.ranking)
  if rankings.gone(r) then return end
  if not is_watched(r.board, c) then return LAPSED end
  local token, entry, restored = r.board.token, history.place(r) .. " " .. c.player, replay.entry(c.state)
  local count = facts.number(token, history.raced(c.watch, 0, entry))
  if count > constants.RACED_STEPS then return LAPSED end
  for item = 1, count do
    replay.apply(restored, cmsgpack.unpack(facts.get(token, history.raced(c.watch, item, entry))), r.segment ~= "")
  end
  local e = entries.find({}, r, c.player, c.hash)
  -- Fewer updates never make an entry that is not there.
  if not e.value then return end
  e.attempts = restored.attempts
  local hidden = restored.value and bans.holds(c.player)
  local _, group = history.value_of(e)
  entries.change(e, restored.value and group .. restored.value, restored.confirmed, restored.metadata, hidden)
end

function undo.release(c)
  if not is_watched(facts.board(c.board), c) then return LAPSED end
  for _, digest in ipairs(c.digests) do
    if not facts.get(c.board, history.raced(c.watch, "id", digest)) then
      batch.ids[#batch.ids + 1] = update_ids.release(digest, batch.second) or nil
    end
  end
end

function undo.restamp(c)
  local r = rankings.open(c.ranking)
  local sum = not rankings.gone(r) and entries.find({}, teams.place_of_sum(r))
  if sum and sum.value == c.seen then entries.change(sum, scores.stamp(scores.of_value(c.seen), c.time)) end
end

return undo
