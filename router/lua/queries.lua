-- What can be read. A query is { kind, ranking, arguments... }, or { PROFILES, players }.
local groups = require("groups")
local offsets = require("offsets")
local rankings = require("rankings")
local scores = require("scores")
local shard = require("shard")
local standings = require("standings")
local call = redis.call

local queries = {}

-- What a hash holds for each of these entries' players.
local function documents(hash, r, keys)
  return keys[1] and call("HMGET", hash, unpack(scores.players(keys, r.columns))) or {}
end

local function profiles_by_key(r, keys)
  local found, profiles = documents(shard.profiles, r, keys), {}
  for i = 1, #found do
    if found[i] then profiles[keys[i]] = found[i] end
  end
  return profiles
end

-- { start, keys, ties above the first key, distinct scores above it, each key's metadata }
local function page(r, start, count, detail, ...)
  local keys = offsets.slice(r, start, count, ...)
  local ties, distinct = 0, 0
  if detail == constants.DETAIL_TIES and start > 0 and keys[1] then
    ties, distinct = standings.ties(r, scores.of_value(scores.split(keys[1], r.columns)))
  end
  return { start, keys, ties, distinct, r.with_metadata > 0 and documents(rankings.metadata_key(r), r, keys) }
end

-- `count` entries, from `shift` places after where `anchor` would stand.
local function window(r, with_profiles, anchor, shift, count, detail, probes)
  local above = offsets.above(r, anchor)
  local start = math.min(math.max(above + shift, 0), r.total)
  local rows = page(r, start, math.max(math.min(count, above + shift + count), 0), detail)
  return above, rows, offsets.above_each(r, probes), with_profiles and profiles_by_key(r, rows[2])
end

-- Each player's { key, offset, ties above, distinct scores above, metadata }, or false.
-- With `before`, also the `size` entries around the first player, shifted at the ends to stay full.
-- In a league, each also has its group's total, counts are within the group, and the entries are all of that.
local function find(r, with_profiles, players, detail, before, size)
  local found, shown, around = {}, with_profiles and {}, false
  local offset, plate, plate_start, plate_size, group_start
  for i, player in ipairs(players) do
    local value = standings.value(r, player)
    if value then
      local key, ties, distinct = value .. player, 0, 0
      if detail == constants.DETAIL_TIES then ties, distinct = standings.ties(r, scores.of_value(value)) end
      offset, plate, plate_start, plate_size = offsets.of(r, key)
      local metadata = r.with_metadata > 0 and call("HGET", rankings.metadata_key(r), player)
      found[i] = { key, offset, ties, distinct, metadata }
      if r.is_league then found[i][2], found[i][3], found[i][6], group_start = groups.narrow(r, value, offset, ties) end
      if shown then shown[#shown + 1] = key end
    else
      found[i] = false
    end
  end
  if size > 0 and found[1] then
    local start = math.max(math.min(found[1][2] - before, r.total - size), 0)
    if group_start then start, size, detail = group_start, found[1][6], constants.DETAIL_SCORE end
    around = page(r, start, size, detail, plate, plate_start, plate_size)
    shown = around[2]
  end
  return found, around, with_profiles and profiles_by_key(r, shown)
end

local QUERIES = {
  [constants.WINDOW] = window, [constants.FIND] = find, [constants.COUNT] = offsets.above_each,
  [constants.DISTINCT] = standings.ties,
}

-- { sealed, total, what the query returns... }, or "dropped" or "archived" for a ranking that has left Redis.
function queries.answer(kind, subject, ...)
  if kind == constants.PROFILES then return call("HMGET", shard.profiles, unpack(subject)) end
  local r = rankings.open(subject, true)
  return rankings.gone(r) or { r.period <= r.board.sealed, r.total, QUERIES[kind](r, ...) }
end

return queries
