// node-redis 4 keeps a cursor in a JavaScript number, so its iterators go astray on one above 2^53.
import assert from "node:assert/strict";
import { createClient } from "redis4";

const client = await createClient({ url: `redis://${process.argv[2]}` }).connect();
const names = Array.from({ length: 3000 }, (_, n) => `item:${n}`).sort();

await client.mSet(names.map((name) => [name, "v"]));
await client.hSet("hash", names.map((name) => [name, "v"]));
await client.sAdd("set", names);
await client.zAdd("zset", names.map((value, score) => ({ value, score })));

async function findsEachNameOnce(iterator, nameOf = (item) => item) {
  const found = [];
  for await (const item of iterator) found.push(nameOf(item));
  assert.deepEqual(found.sort(), names);
}

await findsEachNameOnce(client.scanIterator({ MATCH: "item:*" }));
await findsEachNameOnce(client.hScanIterator("hash"), (item) => item.field);
await findsEachNameOnce(client.sScanIterator("set"));
await findsEachNameOnce(client.zScanIterator("zset"), (item) => item.value);
await client.quit();
