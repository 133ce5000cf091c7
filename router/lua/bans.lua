-- Bans. The ban itself refuses a player's updates at once; their entries follow one ranking at a time.
local entries = require("entries")
local facts = require("facts")
local index = require("index")
local rankings = require("rankings")
local shard = require("shard")
local call = redis.call

local bans = {}
local any

function bans.holds(player)
  if any == nil then any = call("EXISTS", facts.key("bans")) == 1 end
  return any and facts.get("bans", player)
end

-- The version stops a late repeat of an old ban from undoing a newer decision.
function bans.set(player, version, banned)
  if version < (tonumber(facts.get("shard", "ban_version")) or 0) then return end
  facts.set("shard", "ban_version", shard.text(version))
  facts.set("bans", player, banned and "1")
  any = nil
end

-- Removes a hidden entry and returns its value, if there is one.
function bans.take_hidden(r, player)
  local value = r.hidden > 0 and call("HGET", rankings.hidden_key(r), player)
  if value then
    call("HDEL", rankings.hidden_key(r), player)
    r.hidden = r.hidden - 1
    rankings.touch(r, entries.second)
  end
  return value
end

local function note(batch, r, player, hash, value, hidden)
  local metadata = r.has_metadata and call("HGET", rankings.metadata_key(r), player)
  batch.rows[#batch.rows + 1] = { r.name, player, hash, value, metadata, hidden }
end

-- Hides or restores an entry as the player's ban now stands. Returns what `index.find` then would.
function bans.match(batch, r, player, hash)
  local value, bucket = index.find(r, player, hash)
  if bans.holds(player) then
    if not value then return false, bucket end
    entries.delete(r, player, bucket, value)
    call("HSET", rankings.hidden_key(r), player, value)
    r.hidden = r.hidden + 1
    note(batch, r, player, hash, value, true)
    return false, bucket
  end
  local hidden = bans.take_hidden(r, player)
  if not hidden then return value, bucket end
  entries.put(r, player, bucket, false, hidden)
  note(batch, r, player, hash, hidden, false)
  return index.find(r, player, hash)
end

return bans
