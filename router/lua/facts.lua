-- Facts: what `apply` reads besides entries and update ids. Each has a scope (a board, "bans",
-- "erasures", "dropped" or "shard") and a name. One hash holds them all, and counts those on players.
local shard = require("shard")
local call, sub = redis.call, string.sub

local facts = {}
local boards
shard.on_each_call(function() boards = {} end)
-- A dropped board leaves one letter, in a fact that it shares with this many boards.
local A_FACT = constants.DROPPED_BOARDS_A_FACT

function facts.get(scope, name)
  return call("HGET", shard.facts, scope .. ":" .. name)
end

function facts.number(scope, name)
  return tonumber(facts.get(scope, name)) or 0
end

-- A value of false forgets the fact.
function facts.store(scope, name, value)
  local field = scope .. ":" .. name
  local growth = value and call("HSET", shard.facts, field, value) or -call("HDEL", shard.facts, field)
  if growth ~= 0 and (scope == "bans" or scope == "erasures") then
    facts[scope] = call("HINCRBY", shard.facts, scope, growth)
  end
end

-- Reads how many `bans` and `erasures` there are, the `fence`, and when the last event was `received`.
function facts.open()
  local fields = call("HMGET", shard.facts, "bans", "erasures", "shard:fence", "shard:received")
  facts.bans, facts.erasures, facts.fence = tonumber(fields[1]) or 0, tonumber(fields[2]) or 0, tonumber(fields[3]) or 0
  facts.received = tonumber(fields[4]) or 0
end

-- The name of the fact that says whether this board is dropped, and the board's place in it.
function facts.dropped_place(token)
  local uid = tonumber(sub(token, 1, -3))
  return shard.text(uid / A_FACT), uid % A_FACT + 1
end

function facts.board(token)
  local board = boards[token]
  if not board then
    local name, place = facts.dropped_place(token)
    local fields = call("HMGET", shard.facts, token .. ":sealed", token .. ":archived", "dropped:" .. name,
      token .. ":watch")
    board = {
      token = token, sealed = tonumber(fields[1]) or -1, archived = tonumber(fields[2]) or -1,
      dropped = fields[3] and sub(fields[3], place, place) == "x", watch = fields[4],
    }
    boards[token] = board
  end
  return board
end

-- The board's pinned bounds in order, and the job that set them.
function facts.pins(board)
  board.pins = board.pins or cmsgpack.unpack(facts.get(board.token, "pins") or cmsgpack.pack({ {}, 0 }))
  return board.pins[1], board.pins[2]
end

function facts.is_pinned(r, bound)
  if r.is_twin then return false end
  for _, pin in ipairs((facts.pins(r.board))) do
    if pin == bound then return true end
  end
  return false
end

return facts
