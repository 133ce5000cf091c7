-- A player's entry in a ranking. `entries.change` is the one way in which an entry changes: it keeps the
-- plates, the index, the dense twin, the memberships, teams' sums and the record's rows in step.
local batch = require("batch")
local garbage = require("garbage")
local index = require("index")
local memberships = require("memberships")
local plates = require("plates")
local offsets = require("offsets")
local rankings = require("rankings")
local scores = require("scores")
local teams = require("teams")
local call = redis.call

-- In place of metadata: leave it as it is.
local entries = { KEEP = true }

-- Fills `e`, which callers use again and again, with the entry as it stands:
--   value      its score and tie stamp, or false
--   confirmed  when a `set` last repeated that score, or false
--   attempts   how many updates it has had on a board that limits them, or false
--   hidden     whether a ban has taken it out of the plates
-- The index stores the value, then 4 bytes of attempts and 7 of confirmation if it has them.
function entries.find(e, r, player, hash)
  local stored, bucket = index.find(r, player, hash)
  local hidden = not stored and r.hidden > 0 and call("HGET", rankings.hidden_key(r), player)
  stored = stored or hidden
  e.r, e.player, e.hash, e.bucket, e.band, e.slot = r, player, hash, bucket, false, false
  e.value, e.confirmed, e.attempts, e.hidden = stored, false, false, hidden and true
  if stored and r.traits > 0 then
    e.value = scores.split(stored, r.columns)
    local suffix = #stored - #e.value
    e.confirmed = suffix >= 7 and scores.time(stored)
    e.attempts = suffix % 7 == 4 and struct.unpack(">I4", stored, #e.value + 1)
  end
  return e
end

-- Gives a new ranking its first plate and its pinned bands.
function entries.start(r)
  rankings.register(r)
  plates.append(r, "", 0, 1)
  plates.cut_at_pins(r)
end

local function touch(r)
  if not r.exists then entries.start(r) end
  rankings.touch(r, batch.second)
  return r
end

local function is_held(r, score)
  return offsets.above(r, score .. scores.AFTER) > offsets.above(r, score)
end

-- Moves the player's key among the plates. Either value may be false.
local function move(e, from, to)
  local r = e.r
  if from then
    plates.remove(r, from .. e.player)
    local score = r.is_dense and scores.of_value(from)
    if score and not is_held(r, score) then plates.remove(touch(rankings.twin(r)), score) end
  end
  if to then
    local score = r.is_dense and scores.of_value(to)
    if score and not is_held(r, score) then plates.insert(touch(rankings.twin(r)), score) end
    e.band, e.slot = plates.insert(r, to .. e.player)
  end
end

-- Returns the metadata that the entry has now.
function entries.set_metadata(r, player, metadata)
  if metadata == entries.KEEP then return r.with_metadata > 0 and call("HGET", rankings.metadata_key(r), player) end
  if metadata then
    r.with_metadata = r.with_metadata + call("HSET", rankings.metadata_key(r), player, metadata)
  elseif r.with_metadata > 0 then
    r.with_metadata = r.with_metadata - call("HDEL", rankings.metadata_key(r), player)
  end
  return metadata or false
end

local function move_sum(r, from, to)
  local sum = entries.find({}, teams.place_of_sum(r))
  local value = r.total > 0 and teams.moved(sum.value, from, to)
  if value ~= sum.value then entries.change(sum, value) end
end

-- Makes a found entry hold this and its `attempts`, or deletes it for a value of false.
function entries.change(e, value, confirmed, metadata, hidden)
  local r, player, stored, attempts = e.r, e.player, value, value and e.attempts
  if r.is_league then entries.before_league_change(e, value) end
  if not (r.is_changed and r.exists) then touch(r) end
  if confirmed or attempts then
    if attempts then stored = stored .. struct.pack(">I4", attempts) end
    if confirmed then stored = scores.stamp(stored, confirmed) end
    rankings.give(r, rankings.SUFFIXES)
  end
  local was_shown, shown = not e.hidden and e.value, not hidden and value
  if was_shown ~= shown then move(e, was_shown, shown) end
  if shown then
    call("HSET", e.bucket, player, stored)
    if not was_shown then index.grow(r, index.hash) end
  elseif was_shown then
    index.remove(r, e.bucket, player)
  end
  if hidden then
    r.hidden = r.hidden + call("HSET", rankings.hidden_key(r), player, stored)
  elseif e.hidden then
    r.hidden = r.hidden - call("HDEL", rankings.hidden_key(r), player)
  end
  if r.has_members then
    if not (value and e.value) then (value and memberships.add or memberships.remove)(r, player, e.hash) end
    if was_shown ~= shown and teams.holds_shares(r) then move_sum(r, was_shown, shown) end
  end
  metadata = (metadata or r.with_metadata > 0) and entries.set_metadata(r, player, metadata)
  batch.rows[#batch.rows + 1] = (metadata or hidden or confirmed or attempts)
    and { r.name, player, e.hash, value, metadata, hidden or false, confirmed or false, attempts or false }
    or { r.name, player, e.hash, value }
  e.value, e.confirmed, e.hidden = value, confirmed, hidden
  if r.total + r.hidden == 0 then garbage.free_empty(r) end
end

function entries.delete(e)
  if not e.value then return false end
  entries.change(e, false)
  return true
end

-- Calls `visit` with the player's entry on the whole board and in each of their segments, in this ranking's
-- period. Returns whether any call returned true.
function entries.each_in_period(r, player, hash, visit)
  local e = {}
  local any = visit(entries.find(e, rankings.sibling(r, ""), player, hash))
  for _, segment in ipairs(memberships.segments(r, player, hash)) do
    any = visit(entries.find(e, rankings.sibling(r, segment), player, hash)) or any
  end
  return any
end

return entries
