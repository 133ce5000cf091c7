-- The commands that take back what was done by a clock that was ahead.
local batch = require("batch")
local facts = require("facts")
local shard = require("shard")
local update_ids = require("update_ids")

local rewinding = {}

-- Unseals the periods after this one.
function rewinding.reopen(c)
  local board, period = facts.board(c.board), c.period
  if board.dropped or period >= board.sealed or period < board.archived then return end
  board.sealed = period
  batch.set_fact(c.board, "sealed", shard.text(period))
end

-- Sets the shard's clock back to this second.
function rewinding.rewind(c)
  local second = c.second
  if second >= batch.second then return end
  -- The record has forgotten the ids that expired by the wrong time, so neither table may bring them back.
  update_ids.rotate(batch.second)
  update_ids.rotate(batch.second)
  batch.id_expiry = batch.id_expiry - batch.second + second
  batch.received = math.min(batch.received, second * 1000000)
  batch.clock, batch.second = second * 1000000, second
end

return rewinding
