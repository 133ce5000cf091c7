-- A player's entry in a ranking: the index, the plates and the dense twin, changed together.
local garbage = require("garbage")
local index = require("index")
local plates = require("plates")
local positions = require("positions")
local rankings = require("rankings")
local scores = require("scores")
local call = redis.call

local entries = { second = 0 }

-- Gives a new ranking its first plate and its pinned bands.
function entries.start(r)
  rankings.register(r)
  plates.append(r, "", 0, 1)
  plates.cut_at_pins(r)
end

local function insert(r, key)
  if not r.exists then entries.start(r) end
  rankings.touch(r, entries.second)
  return plates.insert(r, key)
end

local function remove(r, key)
  rankings.touch(r, entries.second)
  plates.remove(r, key)
end

local function holders(r, score)
  return positions.above(r, score .. scores.AFTER) - positions.above(r, score)
end

local function take_out(r, player, value)
  remove(r, value .. player)
  if r.is_dense and holders(r, scores.of_value(value)) == 0 then remove(rankings.twin(r), scores.of_value(value)) end
end

-- The move. Returns the band and slot where the player now stands.
function entries.put(r, player, bucket, old_value, value)
  if old_value then take_out(r, player, old_value) end
  if r.is_dense and holders(r, scores.of_value(value)) == 0 then insert(rankings.twin(r), scores.of_value(value)) end
  local band, slot = insert(r, value .. player)
  call("HSET", bucket, player, value)
  if not old_value then index.grow(r, r.total, index.hash, true) end
  return band, slot
end

function entries.delete(r, player, bucket, value)
  take_out(r, player, value)
  index.remove(r, bucket, player)
end

function entries.set_metadata(r, player, metadata)
  if metadata then
    r.has_metadata = true
    call("HSET", rankings.metadata_key(r), player, metadata)
  elseif r.has_metadata then
    call("HDEL", rankings.metadata_key(r), player)
  end
end

function entries.free_if_empty(r)
  if r.total + r.hidden > 0 or not r.exists then return end
  if r.is_dense then garbage.free_empty(rankings.twin(r)) end
  garbage.free_empty(r)
end

return entries
