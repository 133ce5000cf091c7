-- Opening and saving rankings. boards/ranking_names.py has the grammar of their names.
-- One with dense ranks has a twin, named with ".d" added, of its distinct scores.
local facts = require("facts")
local summaries = require("summaries")
local shard = require("shard")
local call = redis.call

-- The traits: an index value may have a suffix (see `entries.lua`); a plate's bound may hold part of an id.
local rankings = { SUFFIXES = 1, IDS_IN_BOUNDS = 2 }
local opened
shard.on_each_call(function() opened, rankings.opened = {}, 0 end)

-- The set of a period's rankings, and the set of a board's periods.
function rankings.of_period_key(token, period)
  return shard.prefix .. "rankings:" .. token .. "." .. period
end

function rankings.periods_key(token)
  return shard.prefix .. "periods:" .. token
end

function rankings.is_name(name)
  return opened[name] or type(name) == "string" and string.find(name, constants.RANKING_NAME)
end

function rankings.metadata_key(r)
  return r.prefix .. "m"
end

-- Banned players' entries wait here, outside the plates and the index.
function rankings.hidden_key(r)
  return r.prefix .. "x"
end

function rankings.reset(r)
  r.exists, r.total, r.last_id, r.buckets, r.writes_since = false, 0, 0, 1, 0
  r.with_metadata, r.hidden, r.traits = 0, 0, 0
  r.band_ids, r.firsts, r.totals, r.writes = {}, { 1 }, {}, {}
end

local function new(name, read_only)
  local token, kind, columns, period, segment, twin = string.match(name, constants.RANKING_NAME)
  local prefix = shard.prefix .. name .. ":"
  return {
    -- What its name says. `segment` is in hex, and "" for the whole board.
    name = name, board = facts.board(token), period = tonumber(period), segment = segment,
    columns = tonumber(columns), is_twin = twin ~= "", is_dense = kind == "d" and twin == "",
    has_members = segment ~= "" and segment ~= constants.TEAM_SUMS, is_league = kind == "g",
    -- Its keys.
    prefix = prefix, directory = prefix .. "d", plate_format = prefix .. "p%d", bucket_prefix = prefix .. "i",
    band_keys = {}, packed_bands = {},
    -- Its summary: counts of visible entries, of those with metadata and of hidden ones; the index's buckets;
    -- the last id given to a plate or a band; and the `traits` below.
    exists = false, total = 0, with_metadata = 0, hidden = 0, buckets = 1, last_id = 0, traits = 0,
    -- An item for each band (see `bands.lua`). One that is `read_only` has the last two for the two before.
    band_ids = false, firsts = false, totals = false, writes = false, aboves = false, band_count = false,
    writes_since = 0, read_only = read_only, is_changed = false,
  }
end

function rankings.open(name, read_only)
  local r = opened[name]
  if r then return r end
  r = new(name, read_only)
  r.exists = summaries.load(r)
  if not r.exists then
    rankings.reset(r)
    shard.expect(rankings.gone(r) or call("EXISTS", r.directory) == 0, "a ranking's summary is missing")
  end
  shard.expect(r.with_metadata == 0 or call("EXISTS", rankings.metadata_key(r)) == 1, "metadata is missing")
  shard.expect(r.hidden == 0 or read_only or call("EXISTS", rankings.hidden_key(r)) == 1, "hidden entries are missing")
  opened[name], rankings.opened = r, rankings.opened + 1
  return r
end

-- Another ranking of the same period: a segment, or the whole board for "".
function rankings.sibling(r, segment)
  return rankings.open(string.sub(r.name, 1, -#r.segment - 1) .. segment)
end

-- The same segment in another period.
function rankings.in_period(r, period)
  return rankings.open(r.board.token .. "." .. shard.text(period) .. "." .. r.segment)
end

function rankings.siblings_key(r)
  return rankings.of_period_key(r.board.token, shard.text(r.period))
end

-- Traits are rare, so a ranking without one skips its work.
function rankings.has(r, trait)
  return r.traits % (2 * trait) >= trait
end

function rankings.give(r, trait)
  if not rankings.has(r, trait) then r.traits = r.traits + trait end
end

-- Why this ranking is no longer in Redis, if so.
function rankings.gone(r)
  return r.board.dropped and "dropped" or r.period <= r.board.archived and "archived"
end

function rankings.twin(r)
  return rankings.open(r.name .. ".d", r.read_only)
end

function rankings.register(r)
  r.exists = true
  if r.is_twin then return end
  call("SADD", rankings.siblings_key(r), r.name)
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
  if not r.is_changed then age_writes(r, second) end
  r.is_changed = true
end

function rankings.save_touched()
  for name, r in pairs(opened) do
    if r.is_changed and r.exists then
      summaries.save(r)
      -- A lone plate has nothing to balance.
      if r.firsts[#r.firsts] > 2 then call("SADD", shard.prefix .. "changed", name) end
    end
  end
end

return rankings
