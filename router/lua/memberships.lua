-- The segments in which each player has an entry, so that a removal or a ban need not try them all.
-- Each period has a table (see `index.lua`) from the player to those segments, each followed by a space.
local index = require("index")
local rankings = require("rankings")
local shard = require("shard")
local call = redis.call

local memberships = {}
local tables = {}
shard.on_each_call(function() tables = next(tables) and {} or tables end)

-- `siblings_key` is the period's set of rankings.
function memberships.of_period(siblings_key)
  local table = tables[siblings_key]
  if not table then
    local key = siblings_key .. ":m"
    local total, buckets = cmsgpack.unpack(call("GET", key) or cmsgpack.pack(0, 1))
    table = { key = key, bucket_prefix = key .. ":", total = total, buckets = buckets }
    tables[siblings_key] = table
  end
  return table
end

local function find(r, player, hash)
  local table = memberships.of_period(rankings.siblings_key(r))
  local list, bucket = index.find(table, player, hash)
  shard.expect(not list or table.total > 0, "a period's memberships are missing")
  return list or "", bucket, table
end

local function count(table, change)
  table.total = table.total + change
  index.grow(table, index.hash)
  if table.total > 0 then return call("SET", table.key, cmsgpack.pack(table.total, table.buckets)) end
  call("DEL", table.key, index.vacancies_key(table))
  table.buckets = 1
end

function memberships.add(r, player, hash)
  local list, bucket, table = find(r, player, hash)
  if call("HSET", bucket, player, list .. r.segment .. " ") == 1 then count(table, 1) end
end

function memberships.remove(r, player, hash)
  local list, bucket, table = find(r, player, hash)
  local first, last = string.find(" " .. list, " " .. r.segment .. " ", 1, true)
  shard.expect(first, "a membership is missing")
  list = string.sub(list, 1, first - 1) .. string.sub(list, last)
  if list ~= "" then return call("HSET", bucket, player, list) end
  index.remove(table, bucket, player)
  count(table, -1)
end

-- The player's segments in this ranking's period.
function memberships.segments(r, player, hash)
  local segments = {}
  for segment in string.gmatch((find(r, player, hash)), "%x+") do segments[#segments + 1] = segment end
  return segments
end

return memberships
