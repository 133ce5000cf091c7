#!lua
-- Loads one chunk of a rebuild. Chunks are numbered, so one that is lost, repeated or from a
-- superseded rebuild stops the load instead of leaving a hole.
-- ARGV: owner, epoch, chunk number, packed parts, each { name of a loader below, arguments... }.
-- Returns { "ok", 0 } or { "superseded", 0 }.
local entries = require("entries")
local facts = require("facts")
local index = require("index")
local plates = require("plates")
local rankings = require("rankings")
local scores = require("scores")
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
  local bound = key_above and scores.separator(key_above, members[#members]) or ""
  call("ZADD", plates.append(r, bound, #members / 2, band_size), unpack(members))
  if not r.is_twin then loaded = loaded + #members / 4 end
end

function loaders.bucket(name, number, fields)
  call("HSET", rankings.open(name).bucket_prefix .. text(number), unpack(fields))
  loaded = loaded + #fields / 4
end

function loaders.vacant(name, number)
  index.note_vacant(rankings.open(name), number)
end

function loaders.ranking(name, buckets)
  local r = open(name)
  r.buckets = buckets
  if r.exists then plates.cut_at_pins(r) end
end

function loaders.metadata(name, player, metadata)
  entries.set_metadata(open(name), player, metadata)
end

function loaders.hidden(name, player, value)
  local r = open(name)
  if not r.exists then entries.start(r) end
  r.hidden = r.hidden + call("HSET", rankings.hidden_key(r), player, value)
end

function loaders.fact(scope, name, value)
  call("HSET", facts.key(scope), name, value)
end

function loaders.profiles(fields)
  call("HSET", shard.prefix .. "profiles", unpack(fields))
end

loaders.expect_ids = update_ids.expect

function loaders.update_ids(expiry, digests, size)
  for start = 1, #digests, size do update_ids.remember(string.sub(digests, start, start + size - 1), expiry) end
end

function loaders.finish(position, clock, layout)
  call("HSET", shard.state, "position", text(position), "clock", text(clock), "layout", layout, "phase", "ready")
end

shard.mark("load")
for _, part in ipairs((cmsgpack.unpack(ARGV[4]))) do loaders[part[1]](unpack(part, 2)) end
rankings.save_touched()
update_ids.save()
call("HINCRBY", shard.state, "chunk", 1)
call("HINCRBYFLOAT", shard.state, "loaded", loaded)
shard.unmark()
return { "ok", 0 }
