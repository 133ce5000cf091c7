-- Frees what is no longer needed, a short step at a time. Names are never reused, so nothing races it.
local bands = require("bands")
local summaries = require("summaries")
local index = require("index")
local memberships = require("memberships")
local offsets = require("offsets")
local rankings = require("rankings")
local shard = require("shard")
local call, text = redis.call, shard.text

local garbage = {}
-- In keys. Opening a ranking and freeing its summary takes as long as freeing about 40.
local WORK_A_STEP, BUCKETS_AT_ONCE, WORK_A_RANKING = 2000, 500, 40

function garbage.add_period(token, period)
  call("RPUSH", shard.garbage, cmsgpack.pack(rankings.of_period_key(token, period)))
  call("SREM", rankings.periods_key(token), period)
end

local function add_buckets(prefix, first, last)
  if first <= last then call("LPUSH", shard.garbage, cmsgpack.pack(prefix, first, last)) end
end

function garbage.add_table(table)
  call("UNLINK", index.vacancies_key(table))
  add_buckets(table.bucket_prefix, table.buckets, table.buckets * 2 - 1)
end

local function free_last_band(r)
  local band = #r.band_ids
  local packed, size = bands.read(r, band), bands.size(r, band)
  local keys = { bands.key(r, band) }
  for slot = 0, size - 1 do keys[slot + 2] = offsets.plate_key(r, bands.plate_id(packed, size, slot)) end
  call("UNLINK", unpack(keys))
  r.band_ids[band], r.firsts[band + 1], r.totals[band], r.writes[band] = nil, nil, nil, nil
  return #keys
end

local function free_summary(r)
  local metadata, hidden = rankings.metadata_key(r), rankings.hidden_key(r)
  call("UNLINK", summaries.key(r), r.directory, metadata, hidden, index.vacancies_key(r))
  call("SREM", rankings.siblings_key(r), r.name)
  rankings.reset(r)
end

-- An emptied ranking has only its pinned bands left, and may be started again at once.
function garbage.free_empty(r)
  if r.is_dense then garbage.free_empty(rankings.twin(r)) end
  while #r.band_ids > 0 do free_last_band(r) end
  free_summary(r)
end

local function free_part_of(name)
  local r = rankings.open(name)
  if r.is_dense and rankings.twin(r).exists then r = rankings.twin(r) end
  local work = WORK_A_RANKING + #r.band_ids + (#r.band_ids > 0 and free_last_band(r) or 0)
  if #r.band_ids > 0 then
    summaries.save(r)
  else
    garbage.add_table(r)
    free_summary(r)
  end
  return work
end

-- Frees part of a run of buckets, or of a period's rankings, and returns the work that took.
local function free_some(item)
  local key, first, last = cmsgpack.unpack(item)
  if first then
    local keys = {}
    for i = 1, math.min(last - first + 1, BUCKETS_AT_ONCE) do keys[i] = key .. text(first + i - 1) end
    call("UNLINK", unpack(keys))
    add_buckets(key, first + #keys, last)
    return #keys
  end
  local name = call("SRANDMEMBER", key)
  if name then
    call("LPUSH", shard.garbage, item)
    return free_part_of(name)
  end
  if memberships.of_period(key).total > 0 then
    garbage.add_table(memberships.of_period(key))
    call("UNLINK", memberships.of_period(key).key)
  end
  return WORK_A_RANKING
end

-- Returns whether there may be more to do.
function garbage.sweep()
  local work = 0
  while work < WORK_A_STEP do
    local item = call("LPOP", shard.garbage)
    if not item then return false end
    work = work + free_some(item)
  end
  return true
end

return garbage
