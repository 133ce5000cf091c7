-- A hash table made of small Redis hashes, which stay listpack-encoded: linear hashing on the
-- high bits of a 32-bit hash. With n buckets, they are numbered n to 2n - 1, and bucket n is the
-- next to split, into 2n and 2n + 1. A table is { bucket_prefix, buckets }.
local shard = require("shard")
local call, format, frexp, text = redis.call, string.format, math.frexp, shard.text

local index = {}
local WORD = 4294967296

function index.hash(player)
  return tonumber(string.sub(redis.sha1hex(player), 1, 8), 16)
end

function index.bucket_number(buckets, hash)
  local _, bits = frexp(buckets)
  local child = (hash + WORD) / 2 ^ (32 - bits)
  local parent = (child - child % 2) / 2
  child = child - child % 1
  return parent < buckets and child or parent
end

function index.bucket(table, hash)
  return format("%s%d", table.bucket_prefix, index.bucket_number(table.buckets, hash))
end

-- Redis keeps no empty hash. A bitmap of a ranking's buckets that have been empty tells them from lost ones.
function index.vacancies_key(r)
  return r.prefix .. "e"
end

function index.note_vacant(r, number)
  call("SETBIT", index.vacancies_key(r), number, "1")
end

local function expect_vacant(r, number)
  shard.expect(call("GETBIT", index.vacancies_key(r), number) == 1, "an index bucket is missing")
end

local function number_of(r, bucket)
  return string.sub(bucket, #r.bucket_prefix + 1)
end

-- A player's value in a ranking, or false, and the bucket that holds or would hold it.
function index.find(r, player, hash)
  local bucket = index.bucket(r, hash)
  local value = call("HGET", bucket, player)
  if not value and r.total > 0 and call("EXISTS", bucket) == 0 then expect_vacant(r, number_of(r, bucket)) end
  return value, bucket
end

function index.remove(r, bucket, player)
  call("HDEL", bucket, player)
  if call("EXISTS", bucket) == 0 then index.note_vacant(r, number_of(r, bucket)) end
end

-- Splits one bucket if `count` fields are too many for the table.
function index.grow(table, count, hash_of, is_ranking)
  local splitting = table.buckets
  if count <= splitting * constants.BUCKET_LOAD then return end
  table.buckets = splitting + 1
  local source = table.bucket_prefix .. text(splitting)
  local fields = call("HGETALL", source)
  if #fields == 0 and is_ranking then expect_vacant(table, splitting) end
  local halves = { [splitting * 2] = {}, [splitting * 2 + 1] = {} }
  for i = 1, #fields, 2 do
    local half = halves[index.bucket_number(table.buckets, hash_of(fields[i]))]
    local size = #half
    half[size + 1], half[size + 2] = fields[i], fields[i + 1]
  end
  call("DEL", source)
  for number, half in pairs(halves) do
    if #half == 0 and is_ranking then index.note_vacant(table, number) end
    for first = 1, #half, 2000 do
      call("HSET", table.bucket_prefix .. text(number), unpack(half, first, math.min(first + 1999, #half)))
    end
  end
end

return index
