// A session store that learns of timeouts from expiry events alone, and sends
// ordinary commands on the connection that is subscribed to them.
// Usage: node sessions.js HOST:PORT
import assert from "node:assert/strict";
import Redis from "ioredis";

const store = new Redis(`redis://${process.argv[2]}`);
const listener = store.duplicate();
const ids = Array.from({ length: 200 }, (_, i) => String(i));
const [kept, abandoned] = [ids.slice(0, 50), ids.slice(50)];

await store.config("SET", "notify-keyspace-events", "Egx");
await listener.subscribe("__keyevent@0__:expired");
const ended = [];
const allEnded = new Promise((resolve) => listener.on("message", async (_, key) => {
  const id = key.replace("timer:", "");
  const user = await listener.hget(`session:${id}`, "user");
  await store.multi().del(`session:${id}`).srem("online", id).exec();
  if (ended.push(user) === abandoned.length) resolve();
}));

for (const id of ids) {
  const login = store.multi().hset(`session:${id}`, "user", `user${id}`).sadd("online", id).set(`timer:${id}`, "", "PX", 200);
  if (kept.includes(id)) login.pexpire(`timer:${id}`, 3_600_000);
  await login.exec();
}
await allEnded;
assert.deepEqual(new Set(ended), new Set(abandoned.map((id) => `user${id}`)));
assert.deepEqual(new Set(await store.smembers("online")), new Set(kept));
assert.equal(await store.dbsize(), 2 * kept.length + 1);
await Promise.all([store.quit(), listener.quit()]);
