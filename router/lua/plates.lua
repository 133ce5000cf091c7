-- Changing plates: adding and removing keys, splitting, merging, and moving band boundaries.
-- Each function leaves the directory and the kept sums true.
local bands = require("bands")
local facts = require("facts")
local offsets = require("offsets")
local rankings = require("rankings")
local scores = require("scores")
local shard = require("shard")
local call, byte, floor, plate_key = redis.call, string.byte, math.floor, offsets.plate_key

local plates = {}
shard.on_each_call(function() plates.splits = 0 end)

local function fill(plate, keys, first)
  local arguments, size = {}, 0
  -- Backwards, so that Redis finds each key's place at the head of the listpack.
  for i = #keys, first, -1 do
    arguments[size + 1], arguments[size + 2], size = "0", keys[i], size + 2
  end
  if size > 0 then call("ZADD", plate, unpack(arguments)) end
end

local function open(r, band, slot)
  local packed = bands.read(r, band)
  return bands.plate_id(packed, bands.size(r, band), slot), byte(packed, slot + 1)
end

-- The shortest bound between two neighbouring keys. Only those with one score and time make it reach an id.
function plates.bound_between(r, above, below)
  local bound = scores.separator(above, below)
  if not r.is_twin and #bound > #scores.split(below, r.columns) then rankings.give(r, rankings.IDS_IN_BOUNDS) end
  return bound
end

local function add_bound(r, bound)
  call("ZADD", r.directory, "0", bound)
  if bands.plate_count(r) == 8 then
    -- Lexical searches of a listpack are slow. One long member turns it into a skiplist for good.
    local long = string.rep(scores.AFTER, 300)
    call("ZADD", r.directory, "0", long)
    call("ZREM", r.directory, long)
  end
end

-- Keeps the first `kept` keys in this plate and moves the rest to a new one.
local function split(r, band, slot, kept, bound)
  local id, size = open(r, band, slot)
  local plate, new_id = plate_key(r, id), bands.new_id(r)
  local keys = call("ZRANGE", plate, bound and kept or kept - 1, -1)
  fill(plate_key(r, new_id), keys, bound and 1 or 2)
  call("ZREMRANGEBYRANK", plate, kept, -1)
  bands.splice(r, band, slot, 1, { { kept, id }, { size - kept, new_id } })
  add_bound(r, bound or plates.bound_between(r, keys[1], keys[2]))
  if bands.size(r, band) > constants.BAND_LIMIT then bands.split(r, band, floor(bands.size(r, band) / 2)) end
  plates.splits = plates.splits + 1
end

-- Makes one plate of this one and the next in its band.
local function merge(r, band, slot)
  local id, size = open(r, band, slot)
  local other_id, other_size = open(r, band, slot + 1)
  if other_size > size then id, other_id = other_id, id end
  fill(plate_key(r, id), call("ZRANGE", plate_key(r, other_id), 0, -1), 1)
  call("DEL", plate_key(r, other_id))
  bands.splice(r, band, slot, 2, { { size + other_size, id } })
  local place = r.firsts[band] + slot
  call("ZREMRANGEBYRANK", r.directory, place, place)
end

local function may_join(r, band)
  return band >= 1 and band < #r.band_ids and not facts.is_pinned(r, bands.bound(r, band + 1, 0))
end

-- Without this, scores that only rise would leave a trail of empty plates and bands.
local function discard_empty(r, band, slot)
  if bands.size(r, band) == 1 then
    if may_join(r, band - 1) then
      band, slot = band - 1, bands.size(r, band - 1)
    elseif not may_join(r, band) then
      return
    end
    bands.join(r, band)
  end
  merge(r, band, math.max(slot - 1, 0))
end

-- Returns the band and slot where the key went.
function plates.insert(r, key)
  local band, slot = offsets.locate(r, key)
  local size, id = bands.count(r, band, slot, 1)
  if size > constants.PLATE_LIMIT then
    -- Split before the insert: a ZSET that outgrows listpack never shrinks back.
    bands.count(r, band, slot, -1)
    split(r, band, slot, floor(size / 2))
    return plates.insert(r, key)
  end
  shard.expect(call("ZADD", plate_key(r, id), "0", key) == 1 and id > 0, "a plate is out of step with its band")
  r.writes[band] = r.writes[band] + 1
  return band, slot
end

-- A bound that was cut from this key's id is cut again from the next, so that an erased id leaves no trace.
local function forget_in_bound(r, key)
  local band, slot = offsets.locate(r, key)
  local bound = bands.bound(r, band, slot)
  if #bound <= #scores.split(key, r.columns) or string.sub(key, 1, #bound) ~= bound then return end
  local first = call("ZRANGE", plate_key(r, (open(r, band, slot))), 0, 0)[1]
  if not first then
    discard_empty(r, band, slot)
    return forget_in_bound(r, key)
  end
  if string.sub(first, 1, #bound) == bound then return end
  call("ZREM", r.directory, bound)
  call("ZADD", r.directory, "0", scores.separator(key, first))
end

function plates.remove(r, key)
  local band, slot = offsets.locate(r, key)
  local size, id = bands.count(r, band, slot, -1)
  shard.expect(call("ZREM", plate_key(r, id), key) == 1, "an entry is missing from its plate")
  if size == 0 then discard_empty(r, band, slot) end
  if r.traits > 0 and rankings.has(r, rankings.IDS_IN_BOUNDS) then forget_in_bound(r, key) end
end

-- Adds a plate of sorted keys below all others, in a new band once the last has `band_size` plates.
function plates.append(r, bound, size, band_size)
  local band, id = #r.band_ids, bands.new_id(r)
  if band == 0 or bands.size(r, band) >= band_size then band = bands.append(r) end
  bands.splice(r, band, bands.size(r, band), 0, { { size, id } })
  add_bound(r, bound)
  r.totals[band], r.total = r.totals[band] + size, r.total + size
  return plate_key(r, id)
end

-- Makes a band start exactly at this bound, splitting at most one plate.
function plates.cut(r, bound)
  local band, slot = offsets.locate(r, bound)
  if bands.bound(r, band, slot) ~= bound then
    local plate = plate_key(r, (open(r, band, slot)))
    split(r, band, slot, call("ZLEXCOUNT", plate, "-", "(" .. bound), bound)
    band, slot = offsets.locate(r, bound)
  end
  if slot > 0 then bands.split(r, band, slot) end
end

-- Makes a band start at this offset.
function plates.cut_at(r, offset)
  if offset < 1 or offset >= r.total then return end
  local pair = offsets.slice(r, offset - 1, 2)
  local band, slot = offsets.locate(r, pair[2])
  local bound = bands.bound(r, band, slot)
  plates.cut(r, scores.before(pair[1], bound) and bound or plates.bound_between(r, pair[1], pair[2]))
end

function plates.cut_at_pins(r)
  if r.is_twin then return end
  for _, bound in ipairs((facts.pins(r.board))) do plates.cut(r, bound) end
end

-- Removes the band boundary at this bound, if there still is one and it may go.
function plates.join(r, bound)
  local band, slot = offsets.locate(r, bound)
  if slot == 0 and bands.bound(r, band, 0) == bound and may_join(r, band - 1)
    and bands.size(r, band - 1) + bands.size(r, band) <= constants.BAND_LIMIT then
    bands.join(r, band - 1)
  end
end

-- Merges thin neighbours, from this bound to the end of its band. Returns where to go on, or false.
function plates.compact(r, bound, max_merges)
  local band, slot = offsets.locate(r, bound)
  local packed = bands.read(r, band)
  while slot + 1 < bands.size(r, band) do
    local size, next_size = byte(packed, slot + 1, slot + 2)
    if size + next_size > constants.MERGE_LIMIT then
      slot = slot + 1
    elseif max_merges == 0 then
      return bands.bound(r, band, slot)
    else
      merge(r, band, slot)
      packed, max_merges = bands.read(r, band), max_merges - 1
    end
  end
  return false
end

return plates
