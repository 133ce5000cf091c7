#!lua
-- Loads one chunk of a rebuild. Chunks are numbered, so one that is lost, repeated or from a
-- superseded rebuild stops the load instead of leaving a hole.
-- ARGV: owner, epoch, chunk number, packed steps, each { name of a loader below, arguments... }.
-- Returns { "ok", 0 } or { "superseded", 0 }.
local entries = require("entries")
local facts = require("facts")
local index = require("index")
local memberships = require("memberships")
local plates = require("plates")
local rankings = require("rankings")
local shard = require("shard")
local update_ids = require("update_ids")
local call, text = redis.call, shard.text

local owner, epoch, chunk, mark = unpack(call("HMGET", shard.state, "owner", "epoch", "chunk", "mark"))
if owner ~= ARGV[1] or epoch ~= ARGV[2] or chunk ~= ARGV[3] or mark then return { "superseded", 0 } end

local loaders = {}
local loaded = 0

local function open(name)
  local r = rankings.open(name)
  rankings.touch(r, 0)
  return r
end

-- `members` is ready for ZADD: a score before each key, and the last key first.
function loaders.plate(name, key_above, band_size, members)
  local r = open(name)
  if not r.exists then rankings.register(r) end
  local bound = key_above and plates.bound_between(r, key_above, members[#members]) or ""
  call("ZADD", plates.append(r, bound, #members / 2, band_size), unpack(members))
  if not r.is_twin then loaded = loaded + #members / 4 end
end

-- `hashes` rise, and `fields` has a player and a value for each.
function loaders.index(name, buckets, hashes, fields)
  local r, first = rankings.open(name), 1
  while hashes[first] do
    local number = index.bucket_number(buckets, hashes[first])
    local last, after = first, index.hash_after(number)
    while (hashes[last + 1] or after) < after do last = last + 1 end
    call("HSET", r.bucket_prefix .. text(number), unpack(fields, 2 * first - 1, 2 * last))
    first = last + 1
  end
  for i = 1, r.has_members and #hashes or 0 do memberships.add(r, fields[2 * i - 1], hashes[i]) end
  loaded = loaded + #hashes / 2
end

-- Of a ranking's index or, without a name, of the update ids.
function loaders.vacancies(name, buckets, first, count)
  local table = name and rankings.open(name) or update_ids.young()
  for i = first, first + count - 1 do index.note_if_vacant(table, table.bucket_prefix .. text(buckets + i)) end
end

function loaders.ranking(name, buckets)
  local r = open(name)
  r.buckets = buckets
  if r.exists then plates.cut_at_pins(r) end
end

-- What few entries have. `stored` is the value as the index holds it.
function loaders.extras(name, player, stored, has_suffix, is_hidden, metadata)
  local r, hash = open(name), index.hash(player)
  if not r.exists then entries.start(r) end
  if has_suffix then rankings.give(r, rankings.SUFFIXES) end
  entries.set_metadata(r, player, metadata)
  if not is_hidden then return call("HSET", index.bucket(r, hash), player, stored) end
  r.hidden = r.hidden + call("HSET", rankings.hidden_key(r), player, stored)
  if r.has_members then memberships.add(r, player, hash) end
end

loaders.fact = facts.store

function loaders.profiles(fields)
  call("HSET", shard.profiles, unpack(fields))
end

-- Sizes the empty table, so that loading splits no bucket.
function loaders.expect_ids(buckets)
  update_ids.young().buckets = buckets
end

function loaders.update_ids(expiry, digests, size)
  for start = 1, #digests, size do update_ids.recall(string.sub(digests, start, start + size - 1), expiry) end
end

function loaders.finish(position, clock, layout)
  call("HSET", shard.facts, "", "")
  call("HSET", shard.profiles, "", "")
  update_ids.young()
  call("HSET", shard.state, "position", text(position), "clock", text(clock), "layout", layout, "phase", "ready")
end

shard.mark("load")
for _, step in ipairs((cmsgpack.unpack(ARGV[4]))) do loaders[step[1]](unpack(step, 2)) end
rankings.save_touched()
update_ids.save()
call("HINCRBY", shard.state, "chunk", 1)
call("HINCRBYFLOAT", shard.state, "loaded", loaded)
shard.unmark()
return { "ok", 0 }
