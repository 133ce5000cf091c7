-- The shard that a script runs on: its key prefix, its state, and the mark that stands in for a rollback.
-- Every script gets KEYS[1], the state hash, and KEYS[2], which never exists. With one key present
-- and one absent, Redis Cluster refuses the script for as long as the slot is migrating.
local call, format = redis.call, string.format

local shard = {}
local resets = {}

-- Modules outlive a call. One that keeps what it has read from Redis forgets it here.
function shard.on_each_call(reset)
  resets[#resets + 1] = reset
end

function shard.begin(state)
  if state ~= shard.state then
    local prefix = string.sub(state, 1, -#"state" - 1)
    shard.state, shard.prefix, shard.garbage = state, prefix, prefix .. "garbage"
    -- These three exist even when they hold nothing, so that their loss shows.
    shard.facts, shard.profiles, shard.ids = prefix .. "facts", prefix .. "profiles", prefix .. "ids"
  end
  for i = 1, #resets do resets[i]() end
end

-- The state, or nil and the reason why this shard cannot be used.
function shard.open(owner)
  local fields = call("HMGET", shard.state, "owner", "format", "phase", "mark", "position", "clock", "layout", "epoch")
  if not fields[1] then return nil, "empty" end
  if fields[1] ~= owner or fields[2] ~= constants.REDIS_FORMAT then return nil, "foreign" end
  if fields[3] ~= "ready" then return nil, "rebuilding" end
  if fields[4] or call("EXISTS", shard.facts, shard.profiles, shard.ids) < 3 then return nil, "damaged" end
  return {
    position = tonumber(fields[5]), clock = tonumber(fields[6]),
    layout = tonumber(fields[7]), epoch = tonumber(fields[8]),
  }
end

function shard.mark(cause)
  call("HSET", shard.state, "mark", cause)
end

function shard.unmark()
  call("HDEL", shard.state, "mark")
end

function shard.expect(holds, what)
  if not holds then error("plates damaged: " .. what, 2) end
end

-- `..` would round a large number to 14 digits, and is slower.
function shard.text(number)
  return format("%d", number)
end

return shard
