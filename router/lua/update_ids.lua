-- Remembered update ids: digest -> the second at which it is forgotten.
-- New ones go to the young table. The old one is freed whole once all in it has expired.
local garbage = require("garbage")
local index = require("index")
local shard = require("shard")
local call, text = redis.call, shard.text

local update_ids = {}
local RELEASED = 128
local young, old
shard.on_each_call(function() young, old = nil, nil end)

local function new_table(generation)
  local prefix = shard.ids .. ":" .. text(generation) .. ":"
  return { generation = generation, bucket_prefix = prefix, buckets = 1, total = 0, expiry = 0 }
end

local function load()
  if young then return end
  local packed = call("GET", shard.ids)
  if packed then young, old = cmsgpack.unpack(packed) else young, old = new_table(1), new_table(0) end
end

local function hash(digest)
  return (struct.unpack(">I4", digest, #digest - 3))
end

function update_ids.rotate(second)
  load()
  if old.expiry > second or old.total + young.total == 0 then return end
  garbage.add_table(old)
  young, old = new_table(young.generation + 1), young
end

local function holds(table, digest, second)
  return table.expiry > second and (tonumber((index.find(table, digest, hash(digest)))) or 0) > second
end

function update_ids.seen(digest, second)
  update_ids.rotate(second)
  return holds(young, digest, second) or holds(old, digest, second)
end

function update_ids.young()
  load()
  return young
end

function update_ids.remember(digest, expiry)
  load()
  young.total = young.total + call("HSET", index.bucket(young, hash(digest)), digest, text(expiry))
  young.expiry = math.max(young.expiry, expiry)
  index.grow(young, hash)
end

-- Lets the id count again. If it was remembered, returns what tells a rebuild so: the digest with its top bit set.
function update_ids.release(digest, second)
  if not update_ids.seen(digest, second) then return false end
  for _, table in ipairs({ young, old }) do
    if holds(table, digest, second) then call("HSET", index.bucket(table, hash(digest)), digest, "0") end
  end
  return string.char(string.byte(digest) + RELEASED) .. string.sub(digest, 2)
end

-- For a rebuild, which gives them in the order in which they were remembered and released.
function update_ids.recall(digest, expiry)
  local first = string.byte(digest)
  if first < RELEASED then return update_ids.remember(digest, expiry) end
  update_ids.remember(string.char(first - RELEASED) .. string.sub(digest, 2), 0)
end

-- When a rotation would next free memory, or false if none is held.
function update_ids.next_expiry()
  load()
  return old.total > 0 and old.expiry or young.total > 0 and young.expiry
end

function update_ids.save()
  if young then call("SET", shard.ids, cmsgpack.pack(young, old)) end
end

return update_ids
