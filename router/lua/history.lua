-- Notes each accepted update, removal and correction for the record (see boards/history.py), with what
-- its entries held before. While an undo watches a player, it also keeps their steps for `undo.lua`.
local batch = require("batch")
local facts = require("facts")
local rankings = require("rankings")
local scores = require("scores")
local shard = require("shard")
local call, text = redis.call, shard.text

local history = {}

function history.packed_state(value, confirmed, attempts, metadata)
  if not (value and (confirmed or attempts or metadata)) then return value or "" end
  return { value, confirmed or false, attempts or false, metadata or false }
end

-- A ranking's name without its board's token, which a restore from the trash changes.
function history.place(r)
  r.place = r.place or string.sub(r.name, #r.board.token + 1)
  return r.place
end

-- An entry's value without a league's group, which no undo or correction changes. Then that group.
function history.value_of(e)
  if not (e.value and e.r.is_league) then return e.value or false, "" end
  local group = scores.first_column(e.value)
  return string.sub(e.value, #group + 1), group
end

function history.state_of(e)
  local r = e.r
  local value = r.is_league and history.value_of(e) or e.value
  if not value or r.traits + r.with_metadata == 0 then return value or "" end
  local metadata = r.with_metadata > 0 and call("HGET", rankings.metadata_key(r), e.player)
  return history.packed_state(value, e.confirmed, e.attempts, metadata)
end

-- The number of the watch that covers this player now, if there is one.
function history.watch(board, hash)
  if not board.watch then return false end
  local number, low, high, ends = cmsgpack.unpack(board.watch)
  return low <= hash and hash <= high and batch.second < ends and number
end

-- The name of a fact. Item 0 of an entry holds how many steps it has.
function history.raced(watch, item, subject)
  return constants.RACED_FACT .. text(watch) .. " " .. item .. " " .. redis.sha1hex(subject)
end

local function keep_step(watch, token, entry, step)
  local counter = history.raced(watch, 0, entry)
  local count = facts.number(token, counter) + 1
  if count > constants.RACED_STEPS + 1 then return end
  batch.set_fact(token, counter, text(count))
  batch.set_fact(token, history.raced(watch, count, entry), cmsgpack.pack(step))
end

local function keep_steps(watch, token, c, event)
  local step, others = { unpack(event, 2, 8) }, event[16] or {}
  keep_step(watch, token, event[14] .. " " .. c.player, step)
  step[7] = false
  for i = 1, #others, 2 do keep_step(watch, token, others[i] .. " " .. c.player, step) end
  if c.digest then batch.set_fact(token, history.raced(watch, "id", c.digest), "1") end
end

-- `c` has the fields of a Score and `rich` those of a RichScore. `e` is the entry that it named, as it is now.
function history.note(c, rich, time, counted, e, before, others)
  local r, received = e.r, batch.received + 1
  local board = r.board
  if received < batch.time then received = batch.time end
  batch.received = received
  if not c.key then
    batch.gaps[board.token] = received
    if not board.watch then return end
  end
  local event = {
    received, c.operation, c.score, time, c.time_is_given, c.metadata or false, rich.total_limits or false,
    rich.max_attempts and true or false, c.key or false, c.id or false, counted, false,
    r.is_league and history.value_of(e) or e.value or false, r.place or history.place(r),
    before or false, others or false,
  }
  local watch = board.watch and history.watch(board, c.hash)
  if watch then keep_steps(watch, board.token, c, event) end
  if not c.key then return end
  local events = batch.events[board.token] or {}
  local count = #events
  batch.events[board.token] = events
  events[count + 1], events[count + 2], events[count + 3] = c.hash, c.player, cmsgpack.pack(event)
end

return history
