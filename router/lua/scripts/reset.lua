#!lua flags=allow-oom
-- Takes a shard out of service and empties it, in steps.
-- ARGV: owner, the name of a step below, its packed arguments.
-- Returns { "ok", 0, packed answer }, or { "superseded", 0 } once a later rebuild has begun.
local shard = require("shard")
local call = redis.call

local owner, steps = ARGV[1], {}
local current_owner, current_epoch = unpack(call("HMGET", shard.state, "owner", "epoch"))

local function is_mine(epoch)
  return current_owner == owner and tonumber(current_epoch) == epoch
end

-- Replaces only the state that the caller saw, or an older one of its own.
function steps.begin(epoch, seen_owner, seen_epoch, total)
  local as_seen = (current_owner or "") == seen_owner and (tonumber(current_epoch) or 0) == seen_epoch
  if current_owner and not as_seen and not (current_owner == owner and tonumber(current_epoch) < epoch) then return end
  call("DEL", shard.state)
  call(
    "HSET", shard.state, "owner", owner, "format", constants.REDIS_FORMAT, "epoch", epoch, "phase", "loading",
    "chunk", 0, "total", total
  )
  return true
end

-- Shows other processes that the rebuild is alive while the database sorts.
function steps.beat(epoch, total)
  if not is_mine(epoch) then return end
  call("HSET", shard.state, "total", total)
  return call("HINCRBY", shard.state, "beat", 1)
end

-- Deletes some of the shard's keys, and returns the next cursor. Without an epoch, the state goes too.
function steps.wipe(epoch, cursor)
  if epoch and not is_mine(epoch) or not epoch and current_owner and current_owner ~= owner then return end
  local scan = call("SCAN", cursor, "MATCH", shard.prefix .. "*", "COUNT", 1000)
  for _, key in ipairs(scan[2]) do
    if key ~= shard.state or not epoch then call("UNLINK", key) end
  end
  return scan[1]
end

function steps.report_damage()
  if current_owner == owner then call("HSETNX", shard.state, "mark", "read") end
  return true
end

local answer = steps[ARGV[2]](unpack((cmsgpack.unpack(ARGV[3]))))
if not answer then return { "superseded", 0 } end
return { "ok", 0, cmsgpack.pack(answer) }
