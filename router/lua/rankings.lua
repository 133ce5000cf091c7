-- Opening and saving rankings. A name is "<uid><c or d><columns>.<period>.<segment in hex>", where
-- d marks dense ranks. Such a ranking has a twin, named with ".d" added, of its distinct scores.
local facts = require("facts")
local heads = require("heads")
local shard = require("shard")
local call = redis.call

local rankings = {}
local opened = {}

-- The set of a period's rankings, and the set of a board's periods.
function rankings.of_period_key(token, period)
  return shard.prefix .. "rankings:" .. token .. "." .. period
end

function rankings.periods_key(token)
  return shard.prefix .. "periods:" .. token
end

function rankings.reset(r)
  r.exists, r.total, r.last_id, r.buckets, r.writes_since = false, 0, 0, 1, 0
  r.has_metadata, r.hidden = false, 0
  r.band_ids, r.firsts, r.totals, r.writes = {}, { 1 }, {}, {}
end

function rankings.open(name, read_only)
  local r = opened[name]
  if r then return r end
  local token, kind, columns, period, rest = string.match(name, "^(%d+(%a)(%d))%.(%d+)%.(.*)$")
  local prefix = shard.prefix .. name .. ":"
  local is_twin = string.sub(rest, -2) == ".d"
  r = {
    name = name, board = facts.board(token), period = tonumber(period), columns = tonumber(columns),
    is_twin = is_twin, is_dense = kind == "d" and not is_twin, siblings = rankings.of_period_key(token, period),
    prefix = prefix, directory = prefix .. "d", plate_format = prefix .. "p%d", bucket_prefix = prefix .. "i",
    band_keys = {}, read_only = read_only, changes = 0,
  }
  r.exists = heads.load(r)
  if not r.exists then
    rankings.reset(r)
    shard.expect(rankings.gone(r) or call("EXISTS", r.directory) == 0, "a ranking's head is missing")
  end
  opened[name] = r
  return r
end

-- Why this ranking is no longer in Redis, if so.
function rankings.gone(r)
  return r.board.dropped and "dropped" or r.period <= r.board.archived and "archived"
end

function rankings.twin(r)
  return rankings.open(r.name .. ".d", r.read_only)
end

function rankings.metadata_key(r)
  return r.prefix .. "m"
end

-- Banned players' entries wait here, outside the plates and the index.
function rankings.hidden_key(r)
  return r.prefix .. "x"
end

function rankings.register(r)
  r.exists = true
  if r.is_twin then return end
  call("SADD", r.siblings, r.name)
  call("SADD", rankings.periods_key(r.board.token), shard.text(r.period))
end

-- Write counts cover the last 10 to 20 seconds.
local function age_writes(r, second)
  local age = second - r.writes_since
  if age <= 20 then return end
  for band, writes in ipairs(r.writes) do r.writes[band] = math.floor(writes * 10 / age) end
  r.writes_since = second - 10
end

-- Notes a change, so that the ranking is saved and the rebalancer looks at it.
function rankings.touch(r, second)
  if r.changes == 0 then age_writes(r, second) end
  r.changes = r.changes + 1
end

function rankings.save_touched()
  for name, r in pairs(opened) do
    if r.changes > 0 and r.exists then
      heads.save(r)
      -- A lone plate has nothing to balance.
      if r.firsts[#r.firsts] > 2 then call("SADD", shard.prefix .. "changed", name) end
    end
  end
end

return rankings
