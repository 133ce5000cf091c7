-- The batch that is being applied (see boards/commands.py): how far it has got, and what it has changed.
-- Bytes count from 0, as cmsgpack's do.
local facts = require("facts")
local shard = require("shard")
local byte, unpack_limit = string.byte, cmsgpack.unpack_limit

local batch = {}
shard.on_each_call(function() batch.second = 0 end)
local SHORT_LIST, LIST_OF_16_BITS = 0x90, 0xdc
local PROGRESS = {
  "layout", "count", "next_byte", "clock", "second", "id_expiry", "ends_erasure", "pauses", "time", "received",
  "replies", "facts", "profiles", "ids", "refusals", "gaps",
}

local function open_list(encoded, at)
  local tag = byte(encoded, at + 1)
  if tag < SHORT_LIST + 16 then return tag - SHORT_LIST, at + 1 end
  local length, after = struct.unpack(tag == LIST_OF_16_BITS and ">I2" or ">I4", encoded, at + 2)
  return length, after - 1
end

function batch.open(encoded, clock)
  local at, time, layout, id_window = unpack_limit(encoded, 3, constants.HEADER_BYTES + 1)
  batch.layout, batch.count, batch.next_byte = layout, open_list(encoded, at)
  batch.clock, batch.second = clock, math.floor(math.max(clock, time - 1) / 1000000)
  batch.id_expiry, batch.ends_erasure, batch.pauses = batch.second + id_window + 1, false, 0
  batch.replies, batch.rows, batch.facts, batch.profiles, batch.ids, batch.refusals = {}, {}, {}, {}, {}, {}
  -- For `history.lua`: by board, its events, and when it last received one that it does not keep.
  batch.time, batch.received, batch.events, batch.gaps = time, facts.received, {}, {}
end

-- Where the command after the next starts, then the next one's fields: a table for each would slow every update.
function batch.next_command(encoded)
  return unpack_limit(encoded, open_list(encoded, batch.next_byte))
end

function batch.set_fact(scope, name, value)
  facts.store(scope, name, value)
  batch.facts[#batch.facts + 1] = { scope, name, value }
end

-- Returns the progress, and apart from it this script's rows and events, which would make each script longer.
function batch.pause()
  local progress = {}
  batch.pauses = batch.pauses + 1
  for i, name in ipairs(PROGRESS) do progress[i] = batch[name] end
  return cmsgpack.pack(progress), cmsgpack.pack({ batch.rows, batch.events })
end

function batch.resume(packed)
  local progress = cmsgpack.unpack(packed)
  for i, name in ipairs(PROGRESS) do batch[name] = progress[i] end
  batch.rows, batch.events = {}, {}
end

-- What the persister is given: see record/store/results.py.
function batch.changes(earlier)
  if batch.received ~= facts.received then
    facts.received = batch.received
    batch.set_fact("shard", "received", shard.text(batch.received))
  end
  return cmsgpack.pack({
    batch.clock, batch.rows, batch.facts, batch.profiles, batch.id_expiry, table.concat(batch.ids), batch.refusals,
    earlier, batch.events, batch.gaps,
  })
end

return batch
