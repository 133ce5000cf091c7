#!lua flags=no-writes
-- Answers many reads at one instant.
-- ARGV: owner, layout, the lowest position worth answering from, then the packed queries.
-- Returns { "ok", position, packed answers }, or { reason, position }. A query on a ranking that
-- has left Redis is answered "dropped" or "archived".
local constants = require("constants")
local index = require("index")
local positions = require("positions")
local rankings = require("rankings")
local scores = require("scores")
local shard = require("shard")
local standings = require("standings")
local call = redis.call

local state, refusal = shard.open(ARGV[1])
if not state then return { refusal, 0 } end
if state.layout ~= tonumber(ARGV[2]) then return { "rebuilding", state.position } end
if state.position < tonumber(ARGV[3]) then return { "behind", state.position } end

local TIES, PROFILES_KEY = constants.TIES, shard.prefix .. "profiles"

-- What a hash holds for each of these entries' players.
local function documents(hash, r, keys)
  return keys[1] and call("HMGET", hash, unpack(scores.players(keys, r.columns))) or {}
end

local function metadata_of(r, keys)
  return r.has_metadata and documents(rankings.metadata_key(r), r, keys)
end

local function profiles_by_key(r, keys)
  local found, profiles = documents(PROFILES_KEY, r, keys), {}
  for i = 1, #found do
    if found[i] then profiles[keys[i]] = found[i] end
  end
  return profiles
end

-- { start, keys, ties above the first key, distinct scores above it, each key's metadata }
local function page(r, start, count, detail, ...)
  local keys = positions.slice(r, start, count, ...)
  local ties, distinct = 0, 0
  if detail == TIES and start > 0 and keys[1] then
    ties, distinct = standings.ties(r, scores.of_value(scores.split(keys[1], r.columns)))
  end
  return { start, keys, ties, distinct, metadata_of(r, keys) }
end

-- Each query below returns the keys of the entries that it shows, if any, and then its answer.

-- How many entries stand above each key.
local function count_above(r, marks)
  for i = 1, #marks do marks[i] = positions.above(r, marks[i]) end
  return false, marks
end

-- `count` entries, from `shift` places after where `anchor` would stand.
local function window(r, anchor, shift, count, detail, marks)
  local above = positions.above(r, anchor)
  local start = math.min(math.max(above + shift, 0), r.total)
  local rows = page(r, start, math.max(math.min(count, above + shift + count), 0), detail)
  return rows[2], above, rows, select(2, count_above(r, marks))
end

-- Each player's { key, position, ties above, distinct scores above, metadata }, or false.
-- With `before`, also the `size` entries around the first player, shifted at the ends to stay full.
local function find(r, players, detail, before, size)
  local found, keys = {}, {}
  local position, plate, plate_start, plate_size
  for i, player in ipairs(players) do
    local value = r.total > 0 and call("HGET", index.bucket(r, index.hash(player)), player)
    if value then
      local key, ties, distinct = value .. player, 0, 0
      if detail == TIES then ties, distinct = standings.ties(r, scores.of_value(value)) end
      position, plate, plate_start, plate_size = positions.of(r, key)
      local metadata = r.has_metadata and call("HGET", rankings.metadata_key(r), player)
      found[i], keys[#keys + 1] = { key, position, ties, distinct, metadata }, key
    else
      found[i] = false
    end
  end
  if size == 0 or not found[1] then return keys, found, false end
  local start = math.max(math.min(found[1][2] - before, r.total - size), 0)
  local around = page(r, start, size, detail, plate, plate_start, plate_size)
  return around[2], found, around
end

local function distinct_above(r, score)
  return false, select(2, standings.ties(r, score))
end

local QUERIES = {
  [constants.WINDOW] = window, [constants.FIND] = find, [constants.COUNT] = count_above,
  [constants.DISTINCT] = distinct_above,
}

local function reply(r, with_profiles, shown, ...)
  return { r.period <= r.board.sealed, r.total, with_profiles and shown and profiles_by_key(r, shown), ... }
end

-- A query is { kind, ranking, whether to join this shard's profiles, arguments... }, or { PROFILES, players }.
local function answer(query)
  if query[1] == constants.PROFILES then return call("HMGET", PROFILES_KEY, unpack(query[2])) end
  local r = rankings.open(query[2], true)
  return rankings.gone(r) or reply(r, query[3], QUERIES[query[1]](r, unpack(query, 4)))
end

local answers = cmsgpack.unpack(ARGV[4])
for i, query in ipairs(answers) do answers[i] = answer(query) end
return { "ok", state.position, cmsgpack.pack(answers) }
