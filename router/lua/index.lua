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

-- Splits one bucket if `count` fields are too many for the table.
function index.grow(table, count, hash_of)
  local splitting = table.buckets
  if count <= splitting * constants.BUCKET_LOAD then return end
  table.buckets = splitting + 1
  local source = table.bucket_prefix .. text(splitting)
  local fields = call("HGETALL", source)
  local halves = { [splitting * 2] = {}, [splitting * 2 + 1] = {} }
  for i = 1, #fields, 2 do
    local half = halves[index.bucket_number(table.buckets, hash_of(fields[i]))]
    local size = #half
    half[size + 1], half[size + 2] = fields[i], fields[i + 1]
  end
  call("DEL", source)
  for number, half in pairs(halves) do
    for first = 1, #half, 2000 do
      call("HSET", table.bucket_prefix .. text(number), unpack(half, first, math.min(first + 1999, #half)))
    end
  end
end

return index
