#!lua flags=no-writes
-- Looks inside a shard without changing it, for operators and background roles.
-- ARGV: owner, the name of a view below, its packed arguments.
-- Returns { "ok", position, packed answer }, or { reason, 0 }.
local bands = require("bands")
local checks = require("checks")
local facts = require("facts")
local offsets = require("offsets")
local rankings = require("rankings")
local replay = require("replay")
local shard = require("shard")
local standings = require("standings")
local update_ids = require("update_ids")
local call = redis.call

local views = {}
local state, refusal = shard.open(ARGV[1])

local function on_ranking(view)
  return function(name, ...)
    local r = rankings.open(name)
    return r.exists and not rankings.gone(r) and view(r, ...)
  end
end

-- The results after a position: { epoch, { position, packed changes }... }, up to about `max_bytes`.
function views.results(after, max_bytes)
  local results = {}
  while max_bytes > 0 do
    local page = call("XRANGE", shard.prefix .. "results", shard.text(after + 1), "+", "COUNT", 16)
    if #page == 0 then break end
    for _, entry in ipairs(page) do
      after = tonumber(string.match(entry[1], "^%d+"))
      results[#results + 1] = { after, entry[2][6] }
      max_bytes = max_bytes - #entry[2][6] - 256
    end
  end
  return { state.epoch, results }
end

function views.periods(token)
  return call("SMEMBERS", rankings.periods_key(token))
end

-- Some of a period's rankings: { the next cursor, names }.
function views.rankings(token, period, cursor)
  return call("SSCAN", rankings.of_period_key(token, period), cursor, "COUNT", 500)
end

local function thin_pairs(packed, size)
  local count, slot = 0, 1
  while slot < size do
    local players, next_players = string.byte(packed, slot, slot + 1)
    if players + next_players <= constants.MERGE_LIMIT then count, slot = count + 1, slot + 1 end
    slot = slot + 1
  end
  return count
end

-- Up to `limit` bands from the one that holds `bound`, and the bound of the one after them.
views.bands = on_ranking(function(r, bound, limit, with_ends)
  local first = offsets.locate(r, bound)
  local last = math.min(first + limit - 1, #r.band_ids)
  local list, above = {}, bands.players_above(r, first)
  for band = first, last do
    local players, size, start = r.totals[band], bands.size(r, band), bands.bound(r, band, 0)
    local has_ends = with_ends and players > 0
    list[#list + 1] = {
      start, players, size, facts.is_pinned(r, start), thin_pairs(bands.read(r, band), size),
      has_ends and offsets.slice(r, above, 1)[1], has_ends and offsets.slice(r, above + players - 1, 1)[1],
      r.writes[band], r.writes_since,
    }
    above = above + players
  end
  return { list, last < #r.band_ids and bands.bound(r, last + 1, 0) }
end)

views.explain = on_ranking(function(r, player)
  local value = standings.value(r, player)
  if not value then return false end
  local band, slot = offsets.locate(r, value .. player)
  local above, plate, size = offsets.above_plate(r, band, slot)
  local in_bands = bands.players_above(r, band)
  return { band - 1, plate, size, in_bands, above - in_bands, call("ZRANK", plate, value .. player) }
end)

-- Whether there is garbage to sweep, and whether any ranking has changed.
function views.chores()
  return { call("EXISTS", shard.garbage) == 1, call("SCARD", shard.prefix .. "changed") }
end

-- Each item holds the arguments of `replay.all`.
function views.replay(items)
  for i, item in ipairs(items) do items[i] = replay.all(unpack(item)) end
  return items
end

views.check = checks.some

-- This view also answers on a shard that cannot be used.
function views.state()
  return { refusal or "ready", call("HGETALL", shard.state), state and update_ids.next_expiry() or false }
end

if not state and ARGV[2] ~= "state" then return { refusal, 0 } end
local answer = views[ARGV[2]](unpack((cmsgpack.unpack(ARGV[3]))))
return { "ok", state and state.position or 0, cmsgpack.pack(answer) }
