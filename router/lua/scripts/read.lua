#!lua flags=no-writes
-- Answers many reads at one instant.
-- ARGV: owner, layout, the lowest position worth answering from, then the packed queries (see `queries.lua`).
-- Returns { "ok", position, packed answers }, or { reason, position }.
local queries = require("queries")
local shard = require("shard")

local state, refusal = shard.open(ARGV[1])
if not state then return { refusal, 0 } end
if state.layout ~= tonumber(ARGV[2]) then return { "rebuilding", state.position } end
if state.position < tonumber(ARGV[3]) then return { "behind", state.position } end
local answers = cmsgpack.unpack(ARGV[4])
for i = 1, #answers do answers[i] = queries.answer(unpack(answers[i])) end
return { "ok", state.position, cmsgpack.pack(answers) }
