-- Bands: runs of neighbouring plates, and the sums kept for them.
-- A ranking's summary holds, for each band, its id, the place of its first plate in the directory
-- (`firsts`, which ends with one past the last plate) and its players (`totals`). The band's own
-- key holds one byte a plate, the plate's ZCARD, followed by each plate's 5-byte id.
local summaries = require("summaries")
local shard = require("shard")
local call, byte, sub, floor, text = redis.call, string.byte, string.sub, math.floor, shard.text

local bands = {}
local ID_BYTES = 5
-- By slot, as text: Redis is slow to turn a number into an argument.
local size_bits = {}

function bands.key(r, band)
  local id = r.band_ids[band]
  local key = r.band_keys[id]
  if not key then
    key = r.prefix .. "b" .. text(id)
    r.band_keys[id] = key
  end
  return key
end

function bands.size(r, band)
  return r.firsts[band + 1] - r.firsts[band]
end

function bands.plate_count(r)
  return r.firsts[(r.band_count or #r.band_ids) + 1] - 1
end

-- The last band whose item in this rising list is at most `value`, and by how much it falls short.
local function search(r, list, value)
  local low, high = 1, r.band_count or #r.band_ids
  while low < high do
    local middle = (low + high + (low + high) % 2) / 2
    if list[middle] <= value then low = middle else high = middle - 1 end
  end
  return low, value - list[low]
end

-- The band of the plate at this place in the directory, and its slot there, from 0.
function bands.holding(r, place)
  return search(r, r.firsts, place)
end

-- The band of the entry at this offset, and how many of that band's stand above it.
function bands.at_offset(r, offset)
  return search(r, r.aboves or summaries.aboves(r.totals), offset)
end

-- The lowest key that the plate in this slot may hold.
function bands.bound(r, band, slot)
  local place = r.firsts[band] + slot - 1
  return call("ZRANGE", r.directory, place, place)[1]
end

function bands.read(r, band)
  local packed = r.packed_bands[band] or call("GET", bands.key(r, band))
  shard.expect(packed, "a band is missing")
  if r.read_only then r.packed_bands[band] = packed end
  return packed
end

function bands.plate_id(packed, size, slot)
  return (struct.unpack(">I5", packed, size + slot * ID_BYTES + 1))
end

-- The players in the plates of a packed band from slot `first`, or 0, up to but not including slot `last`.
function bands.sum(packed, last, first)
  local sum, i = 0, (first or 0) + 1
  while i + 7 <= last do
    local a, b, c, d, e, f, g, h = byte(packed, i, i + 7)
    sum, i = sum + a + b + c + d + e + f + g + h, i + 8
  end
  local a, b, c, d, e, f, g = byte(packed, i, last)
  return sum + (a or 0) + (b or 0) + (c or 0) + (d or 0) + (e or 0) + (f or 0) + (g or 0)
end

function bands.players_above(r, band)
  if r.aboves then return r.aboves[band] end
  local totals, sum = r.totals, 0
  if band * 2 <= #totals then
    for i = 1, band - 1 do sum = sum + totals[i] end
    return sum
  end
  for i = band, #totals do sum = sum + totals[i] end
  return r.total - sum
end

-- The players in all plates above this one, then its id and its size. Adds up the nearer end of the band.
function bands.above_slot(r, band, slot)
  local packed, size = bands.read(r, band), r.firsts[band + 1] - r.firsts[band]
  local above = slot * 2 < size and bands.players_above(r, band) + bands.sum(packed, slot)
    or bands.players_above(r, band + 1) - bands.sum(packed, size, slot)
  return above, bands.plate_id(packed, size, slot), byte(packed, slot + 1)
end

-- Counts a player into or out of a plate, and returns the plate's new size and its id.
function bands.count(r, band, slot, change)
  local id_bit = (r.firsts[band + 1] - r.firsts[band] + slot * ID_BYTES) * 8
  local size_bit = size_bits[slot] or text(slot * 8)
  size_bits[slot] = size_bit
  local step = change > 0 and "1" or "-1"
  local reply = call("BITFIELD", bands.key(r, band), "INCRBY", "u8", size_bit, step, "GET", "u40", id_bit)
  r.totals[band] = r.totals[band] + change
  r.total = r.total + change
  return reply[1], reply[2]
end

local function halves(r, band)
  local size = bands.size(r, band)
  local packed = size > 0 and bands.read(r, band) or ""
  return sub(packed, 1, size), sub(packed, size + 1)
end

-- Replaces `removed` slots from `slot` on with the given plates, each { size, id }.
function bands.splice(r, band, slot, removed, plates)
  local counts, ids = halves(r, band)
  local new_counts, new_ids = "", ""
  for _, plate in ipairs(plates) do
    new_counts, new_ids = new_counts .. string.char(plate[1]), new_ids .. struct.pack(">I5", plate[2])
  end
  call(
    "SET", bands.key(r, band),
    sub(counts, 1, slot) .. new_counts .. sub(counts, slot + removed + 1)
      .. sub(ids, 1, slot * ID_BYTES) .. new_ids .. sub(ids, (slot + removed) * ID_BYTES + 1)
  )
  local firsts, growth = r.firsts, #plates - removed
  for i = band + 1, #firsts do firsts[i] = firsts[i] + growth end
end

function bands.new_id(r)
  r.last_id = r.last_id + 1
  return r.last_id
end

-- Adds a band with no plates yet after the last.
function bands.append(r)
  local band = #r.band_ids + 1
  r.band_ids[band], r.totals[band], r.writes[band] = bands.new_id(r), 0, 0
  r.firsts[band + 1] = r.firsts[band]
  return band
end

-- Makes the plate in `slot` the first of a new band.
function bands.split(r, band, slot)
  local counts, ids = halves(r, band)
  local kept = bands.sum(counts, slot)
  local kept_writes = floor(r.writes[band] * slot / #counts)
  table.insert(r.band_ids, band + 1, bands.new_id(r))
  table.insert(r.firsts, band + 1, r.firsts[band] + slot)
  table.insert(r.totals, band + 1, r.totals[band] - kept)
  table.insert(r.writes, band + 1, r.writes[band] - kept_writes)
  r.totals[band], r.writes[band] = kept, kept_writes
  call("SET", bands.key(r, band), sub(counts, 1, slot) .. sub(ids, 1, slot * ID_BYTES))
  call("SET", bands.key(r, band + 1), sub(counts, slot + 1) .. sub(ids, slot * ID_BYTES + 1))
end

-- Hands the next band's plates to this one.
function bands.join(r, band)
  local counts, ids = halves(r, band)
  local next_counts, next_ids = halves(r, band + 1)
  call("SET", bands.key(r, band), counts .. next_counts .. ids .. next_ids)
  call("DEL", bands.key(r, band + 1))
  table.remove(r.band_ids, band + 1)
  table.remove(r.firsts, band + 1)
  r.totals[band] = r.totals[band] + table.remove(r.totals, band + 1)
  r.writes[band] = r.writes[band] + table.remove(r.writes, band + 1)
end

return bands
