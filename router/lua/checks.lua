-- The steps of `verify`. Each checks a small part against the live keys, so it can run under traffic.
local bands = require("bands")
local index = require("index")
local offsets = require("offsets")
local rankings = require("rankings")
local scores = require("scores")
local shard = require("shard")
local call, format = redis.call, string.format

local checks = {}
local PLATES_A_STEP, BUCKETS_A_STEP = 3, 200
-- In keys of plates, each of which takes a few microseconds to check.
local WORK_A_CALL, WORK_A_STEP = 1200, 5
local work

local function holds(r, key)
  if not r.exists then return false end
  local band, slot = offsets.locate(r, key)
  local id = bands.plate_id(bands.read(r, band), bands.size(r, band), slot)
  return call("ZSCORE", offsets.plate_key(r, id), key)
end

local function check_summary(r, report)
  local total = 0
  for _, players in ipairs(r.totals) do total = total + players end
  if total ~= r.total then report("the bands add up to %d players, but the total is %d", total, r.total) end
  local bounds, plates = call("ZCARD", r.directory), bands.plate_count(r)
  if bounds ~= plates then report("the directory lists %d plates, but the bands hold %d", bounds, plates) end
  local hidden = call("HLEN", rankings.hidden_key(r))
  if hidden ~= r.hidden then report("%d entries are hidden, but %d are counted", hidden, r.hidden) end
end

local function check_key(r, key, plate, report, spread, part)
  if r.is_twin then
    local whole = rankings.open(string.sub(r.name, 1, -3))
    if offsets.above(whole, key) == offsets.above(whole, key .. scores.AFTER) then
      report("%s holds a score that nobody has", plate)
    end
    return
  end
  local value, player = scores.split(key, r.columns)
  local hash = index.hash(player)
  local stored = call("HGET", index.bucket(r, hash), player)
  if stored ~= value and not (stored and string.sub(stored, 1, #value) == value) then
    report("%s holds an entry that the index does not", plate)
  end
  if hash % constants.ROUTES % spread ~= part then report("%s holds a player who belongs elsewhere", plate) end
  if r.is_dense and not holds(rankings.twin(r), scores.of_value(value)) then
    report("%s holds a score that the dense ranking lacks", plate)
  end
end

local function check_plate(r, place, bound, next_bound, report, ...)
  local band, slot = bands.holding(r, place)
  local packed, size = bands.read(r, band), bands.size(r, band)
  if slot == 0 and bands.sum(packed, size) ~= r.totals[band] then
    report("band %d's plates do not add up to its total", band - 1)
  end
  local plate = offsets.plate_key(r, bands.plate_id(packed, size, slot))
  local keys, kept = call("ZRANGE", plate, 0, -1), string.byte(packed, slot + 1)
  if #keys ~= kept then report("%s holds %d players, but its kept sum is %d", plate, #keys, kept) end
  if keys[1] and (scores.before(keys[1], bound) or next_bound and not scores.before(keys[#keys], next_bound)) then
    report("%s holds an entry outside its bounds", plate)
  end
  work = work + 2 + #keys
  for _, key in ipairs(keys) do check_key(r, key, plate, report, ...) end
end

-- Returns the bound to go on from, if any.
local function check_plates(r, from, report, ...)
  if from == "" then check_summary(r, report) end
  local band, slot = offsets.locate(r, from)
  local first = r.firsts[band] + slot
  local bounds = call("ZRANGE", r.directory, first - 1, first + PLATES_A_STEP - 1)
  for i = 1, math.min(#bounds, PLATES_A_STEP) do
    check_plate(r, first + i - 1, bounds[i], bounds[i + 1], report, ...)
  end
  return bounds[PLATES_A_STEP + 1] or { 0, 0, r.total }
end

-- The index holds every entry of the plates, so if it is no larger, it holds nothing else.
-- `from` is { buckets counted, their fields, the total when the count began }.
local function count_index(r, from)
  local counted, fields, total = unpack(from)
  if total ~= r.total then return 0 end
  local through = math.min(counted + BUCKETS_A_STEP, r.buckets)
  for i = counted, through - 1 do fields = fields + call("HLEN", r.bucket_prefix .. shard.text(r.buckets + i)) end
  work = work + through - counted
  if through < r.buckets then return { through, fields, total } end
  return fields ~= total and 0
end

-- Returns the hash to go on from, if any. That stays a valid cursor while buckets split.
local function check_bucket(r, hash, report)
  local number = index.bucket_number(r.buckets, hash)
  local bucket = r.bucket_prefix .. shard.text(number)
  local fields = call("HGETALL", bucket)
  for i = 1, #fields, 2 do
    if index.bucket_number(r.buckets, index.hash(fields[i])) ~= number then
      report("%s holds a player who belongs elsewhere", bucket)
    end
    local key = scores.split(fields[i + 1], r.columns) .. fields[i]
    if not holds(r, key) then report("%s holds an entry that no plate does", bucket) end
  end
  work = work + #fields
  hash = index.hash_after(number)
  return hash < 2 ^ 32 and hash
end

local STEPS = { string = check_plates, table = count_index, number = check_bucket }

-- Checks each ranking's plates and then its index. `from` is a place in the first: a bound, a count or a hash.
-- Returns { problems, how many rankings are done, the place to go on from in the next }.
function checks.some(names, from, spread, part)
  local problems, done = {}, 0
  work = 0
  local function report(...)
    local problem = format(...)
    if problems[#problems] ~= problem then problems[#problems + 1] = problem end
  end
  while done < #names and work < WORK_A_CALL do
    local r, in_plates = rankings.open(names[done + 1]), type(from) == "string"
    if r.exists and not rankings.gone(r) then
      local finished, outcome = pcall(STEPS[type(from)], r, from, report, spread, part)
      if not finished then report("%s", type(outcome) == "table" and outcome.err or tostring(outcome)) end
      if finished then from = outcome else from = in_plates and 0 end
    else
      from = false
    end
    if not from then done, from = done + 1, "" end
    work = work + WORK_A_STEP
  end
  return { problems, done, from }
end

return checks
