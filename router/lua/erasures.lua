-- An erasure takes effect where it begins in the log, though its entries go one period at a time.
-- An update that reaches a period first does the erasing there, and the period is then spared.
-- While it is open, its fact is { job, the names of those periods' whole rankings... }.
local batch = require("batch")
local entries = require("entries")
local facts = require("facts")
local shard = require("shard")
local call = redis.call

local erasures = {}

local function of(player)
  local packed = facts.erasures > 0 and facts.get("erasures", player)
  return packed and cmsgpack.unpack(packed)
end

-- Erasures and removals by jobs end in the order of their jobs, so one number tells all repeats.
function erasures.is_over(job)
  return job <= facts.number("shard", "removed_through")
end

function erasures.note_over(job)
  if not erasures.is_over(job) then batch.set_fact("shard", "removed_through", shard.text(job)) end
end

function erasures.begin(c)
  local open = of(c.player)
  if erasures.is_over(c.job) or open and open[1] >= c.job then return end
  batch.set_fact("erasures", c.player, cmsgpack.pack({ c.job }))
  if call("HDEL", shard.profiles, c.player) == 1 then batch.profiles[#batch.profiles + 1] = { c.player, false } end
end

function erasures.finish(c)
  local open = of(c.player)
  if open and open[1] <= c.job then batch.set_fact("erasures", c.player, false) end
  erasures.note_over(c.job)
  batch.ends_erasure = true
end

-- The open erasure that does not spare this ranking's period, if any, and the name of that period's whole ranking.
function erasures.is_due(r, player)
  local open = of(player)
  if not open then return false end
  local whole = string.sub(r.name, 1, -#r.segment - 1)
  for i = 2, #open do
    if open[i] == whole then return false end
  end
  return open, whole
end

-- Deletes what an open erasure has yet to delete in this ranking's period. Returns whether it has looked.
function erasures.catch_up(r, player, hash, spare_from_now)
  local open, whole = erasures.is_due(r, player)
  if not open then return false end
  entries.each_in_period(r, player, hash, entries.delete)
  if spare_from_now then
    open[#open + 1] = whole
    batch.set_fact("erasures", player, cmsgpack.pack(open))
  end
  return true
end

return erasures
