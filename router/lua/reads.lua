-- What the read scripts share: whether the shard may answer, and the form of their answers.
-- ARGV: owner, layout, the lowest position worth answering from, then the packed queries.
-- Returns { "ok", position, packed answers }, or { reason, position }.
local rankings = require("rankings")
local shard = require("shard")

local reads = {}

function reads.answer_all(answer)
  local state, refusal = shard.open(ARGV[1])
  if not state then return { refusal, 0 } end
  if state.layout ~= tonumber(ARGV[2]) then return { "rebuilding", state.position } end
  if state.position < tonumber(ARGV[3]) then return { "behind", state.position } end
  local answers = cmsgpack.unpack(ARGV[4])
  for i, query in ipairs(answers) do answers[i] = answer(unpack(query)) end
  return { "ok", state.position, cmsgpack.pack(answers) }
end

-- { sealed, total, what `query` returns... }, or "dropped" or "archived" for a ranking that has left Redis.
function reads.on_ranking(name, query, ...)
  local r = rankings.open(name, true)
  return rankings.gone(r) or { r.period <= r.board.sealed, r.total, query(r, ...) }
end

return reads
