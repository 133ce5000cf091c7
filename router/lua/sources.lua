-- For each board and source, the highest offset that this shard has seen.
-- The fact is a list of lists. The first holds this shard's own offset. Each further one holds those
-- of an earlier layout, one for each shard that the board had then: they need not have been level.
local batch = require("batch")
local facts = require("facts")
local shard = require("shard")

local sources = {}
local changed = {}

local function forget()
  changed = next(changed) and {} or changed
end
shard.on_each_call(forget)

-- Moves the offset up to this update's. Returns false if it was there already.
function sources.advance(token, source, hash)
  local key, offset = token .. " " .. source[1], source[2]
  local known = changed[key]
  if not known then
    local name = constants.SOURCE_FACT .. source[1]
    local stored = facts.get(token, name)
    known = { scope = token, name = name, offsets = stored and cmsgpack.unpack(stored) or { { -1 } } }
    changed[key] = known
  end
  for _, offsets in ipairs(known.offsets) do
    if offset <= offsets[hash % constants.ROUTES % #offsets + 1] then return false end
  end
  known.offsets[1][1] = offset
  return true
end

function sources.save()
  for _, known in pairs(changed) do batch.set_fact(known.scope, known.name, cmsgpack.pack(known.offsets)) end
  forget()
end

return sources
