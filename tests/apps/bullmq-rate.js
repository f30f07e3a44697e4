// Prints how many jobs a second BullMQ adds, and then completes, on a server.
// Usage: node bullmq-rate.js HOST:PORT [JOBS] [CONCURRENCY]
import { Queue, Worker } from "bullmq";

const [host, port] = process.argv[2].split(":");
const [jobs = 20000, concurrency = 50] = process.argv.slice(3).map(Number);
const connection = { host, port: Number(port) };
const queue = new Queue(`rate-${process.pid}`, { connection });

async function measure(name, work) {
  const start = performance.now();
  await work();
  console.log(`${name} ${Math.round((jobs * 1000) / (performance.now() - start))} jobs/s`);
}

await queue.waitUntilReady();
let added = 0;
const produce = async () => {
  while (added < jobs) await queue.add("job", { n: added++ });
};
await measure("added", () => Promise.all(Array.from({ length: concurrency }, produce)));

const worker = new Worker(queue.name, async ({ data }) => data.n, { connection, concurrency });
let completed = 0;
await measure("completed", () => new Promise((resolve, reject) => {
  worker.on("completed", () => ++completed === jobs && resolve()).on("error", reject);
}));

await worker.close();
await queue.obliterate();
await queue.close();
