import type { Redis } from 'ioredis';
import type { Engine } from '../engine/engine.ts';
import { storedIssue } from './encoding.ts';
import { ISSUES_TABLE, keys, RECOVERIES_TABLE } from './keys.ts';
import { tablesOf } from './list-keys.ts';
import { RECORD_LOSS } from './meta.ts';
import { PUT_ROW, script } from './script.ts';

// Redis evicts whole keys, and the next write makes a new one that looks sound. But each row is also named in a second
// key: a table's rows in the change log, an issue in `versions`, an ended one in `resolved-at`. So a loss shows as two
// counts that differ, and the key that is left says what is missing.

const audit = script<[agrees: number, floor: string | null]>(`
local rows = 0
for _, name in ipairs(ARGV) do rows = rows + redis.call('HLEN', '${keys.table('')}' .. name) end
local agrees = rows == redis.call('ZCARD', '${keys.changes}') - redis.call('ZCARD', '${keys.removals}')
  and redis.call('HLEN', '${keys.table(ISSUES_TABLE)}') == redis.call('HLEN', '${keys.versions}')
  and redis.call('HLEN', '${keys.resolved}') == redis.call('ZCARD', '${keys.resolvedAt}')
  and redis.call('HLEN', '${keys.table(RECOVERIES_TABLE)}') == redis.call('ZCARD', '${keys.recoveredAt}')
return { agrees and 1 or 0, redis.call('HGET', '${keys.meta}', 'floor') }`);

/** `tables` must have every table with rows. A repair moves the log's `floor`, so one made meanwhile shows too. */
export async function countsAgree(redis: Redis, tables: Iterable<string>, floor: number): Promise<boolean> {
  const [agrees, floorNow] = await audit(redis, [...tables]);
  return agrees === 1 && Number(floorNow) === floor;
}

const repair = script<string[]>(`${PUT_ROW}
${RECORD_LOSS}
local given = cjson.decode(ARGV[2])
local damaged, tables, isLogged = {}, {}, {}
local function split(row) return string.match(row, '^(%S*) ?(.*)$') end
local function numberIn(json, field)
  local isJson, value = pcall(cjson.decode, json)
  return isJson and type(value) == 'table' and tonumber(value[field]) or nil, value
end

for _, row in ipairs(given.corrupt) do
  local name, field = split(row)
  redis.call('HDEL', '${keys.table('')}' .. name, field)
end

for _, name in ipairs(given.tables) do tables[name] = true end
for _, row in ipairs(redis.call('ZRANGE', '${keys.changes}', 0, -1)) do
  local name, field = split(row)
  tables[name], isLogged[row] = true, true
  if redis.call('HEXISTS', '${keys.table('')}' .. name, field) == 1 then
    redis.call('ZREM', '${keys.removals}', row)
  elseif not redis.call('ZSCORE', '${keys.removals}', row) then
    damaged[name] = true
    putRow(name, field, '')
  end
end
for _, row in ipairs(redis.call('ZRANGE', '${keys.removals}', 0, -1)) do
  if not isLogged[row] then redis.call('ZREM', '${keys.removals}', row) end
end
for name in pairs(tables) do
  for _, field in ipairs(redis.call('HKEYS', '${keys.table('')}' .. name)) do
    if not isLogged[name .. ' ' .. field] then
      damaged.changes = true
      putRow(name, field, redis.call('HGET', '${keys.table('')}' .. name, field))
    end
  end
end

for _, key in ipairs(redis.call('HKEYS', '${keys.versions}')) do
  if redis.call('HEXISTS', '${keys.table(ISSUES_TABLE)}', key) == 0 then
    damaged['${ISSUES_TABLE}'] = true
    local copy, id = given.issues[key], string.match(redis.call('HGET', '${keys.versions}', key), '^(.*) ')
    if copy and copy.id == id then putRow('${ISSUES_TABLE}', key, copy.json) else redis.call('HDEL', '${keys.versions}', key) end
  end
end
for _, key in ipairs(redis.call('HKEYS', '${keys.table(ISSUES_TABLE)}')) do
  local number, issue = numberIn(redis.call('HGET', '${keys.table(ISSUES_TABLE)}', key), 'version')
  local version = number and tostring(issue.id) .. ' ' .. number
  if version and redis.call('HGET', '${keys.versions}', key) ~= version then
    damaged.versions = true
    redis.call('HSET', '${keys.versions}', key, version)
  end
end

local function matchIndex(name, index, timeField)
  local rows, missing = '${keys.table('')}' .. name, {}
  for _, id in ipairs(redis.call('ZRANGE', index, 0, -1)) do
    if redis.call('HEXISTS', rows, id) == 0 then
      damaged[name], missing[#missing + 1] = true, id
      redis.call('ZREM', index, id)
    end
  end
  for _, id in ipairs(redis.call('HKEYS', rows)) do
    if not redis.call('ZSCORE', index, id) then
      damaged[string.sub(index, ${keys.table('').length + 1})] = true
      redis.call('ZADD', index, numberIn(redis.call('HGET', rows, id), timeField) or 0, id)
    end
  end
  return missing
end
matchIndex('${RECOVERIES_TABLE}', '${keys.recoveredAt}', 'endedAt')
for _, id in ipairs(matchIndex('resolved', '${keys.resolvedAt}', 'resolvedAt')) do
  for _, receiver in ipairs(given.receivers) do redis.call('HDEL', '${keys.deliveries('')}' .. receiver, id) end
end

local names = {}
for name in pairs(damaged) do
  names[#names + 1] = name
  local cluster = string.match(name, '^facts|([^|]*)') or string.match(name, '^compared|(.*)')
  if cluster then redis.call('DEL', '${keys.lease('')}' .. cluster) end
end
if damaged.changes then endLeases() end
if #names > 0 then
  recordLoss(ARGV[1])
  redis.call('HSET', '${keys.meta}', 'floor', redis.call('HINCRBY', '${keys.meta}', 'position', 1))
end
return names`);

/**
 * Makes the keys agree again, and returns the names of those that were damaged. `corrupt` are rows to drop. Lost issues
 * are put back from the engine, if it has them. A cluster with lost facts loses its lease in the same step,
 * so that nothing about it opens or resolves until a watcher has listed it again.
 */
export async function repairStore(redis: Redis, engine: Engine, corrupt: string[]): Promise<string[]> {
  const { settings, issueIndex } = engine;
  const issues = [...issueIndex.byKey].map(([key, issue]) => [key, { id: issue.id, json: storedIssue.encode(issue) }]);
  const given = {
    corrupt,
    tables: tablesOf(settings.clusters.map(({ name }) => name)),
    receivers: Object.keys(settings.receivers),
    issues: Object.fromEntries(issues) as object,
  };
  return (await repair(redis, [Date.now(), JSON.stringify(given)])).sort();
}
