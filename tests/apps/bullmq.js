// Plain, prioritised, delayed, retried, limited, repeated and dependent jobs through BullMQ.
// Usage: node bullmq.js HOST:PORT
import assert from "node:assert/strict";
import { FlowProducer, Queue, QueueEvents, Worker } from "bullmq";

const [host, port] = process.argv[2].split(":");
const connection = { host, port: Number(port) };

// Runs scenario with a queue, its events, and a function that starts a worker.
async function withQueue(name, scenario) {
  const queue = new Queue(name, { connection });
  const events = new QueueEvents(name, { connection, lastEventId: "0" });
  const workers = [];
  const work = (processor, options = {}, from = name) => {
    const worker = new Worker(from, processor, { connection, ...options });
    worker.on("error", assert.ifError);
    workers.push(worker);
  };
  const finished = (jobs) => Promise.all(jobs.map((job) => job.waitUntilFinished(events)));
  events.setMaxListeners(0);
  queue.setMaxListeners(0);
  await scenario({ queue, work, finished });
  // The workers go first: one that is finishing a job reports an error if the job vanishes.
  for (const worker of workers) await worker.close();
  await queue.obliterate({ force: true });
  await queue.close();
  await events.close();
}

await withQueue("once", async ({ queue, work, finished }) => {
  const runs = Array(500).fill(0);
  for (let i = 0; i < 3; i++) work(async ({ data }) => (runs[data.n]++, data.n * 2), { concurrency: 8 });
  const jobs = await queue.addBulk(runs.map((_, n) => ({ name: "double", data: { n } })));
  assert.deepEqual(await finished(jobs), runs.map((_, n) => n * 2));
  assert.ok(runs.every((count) => count === 1));
  assert.deepEqual(await queue.getJobCounts("completed", "waiting", "active"), { completed: 500, waiting: 0, active: 0 });
  assert.equal((await queue.clean(0, 100, "completed")).length, 100);
  assert.ok((await queue.getWorkers()).length > 0);
});

// Priorities and delays are packed into scores near 2^53.
await withQueue("order", async ({ queue, work, finished }) => {
  const order = [];
  const jobs = [];
  for (const [name, priority] of [["d", 2097151], ["e", 2097151], ["b", 2], ["c", 2], ["a", 1]]) {
    jobs.push(await queue.add(name, {}, { priority }));
  }
  work(async (job) => order.push(job.name));
  await finished(jobs);
  const start = Date.now();
  await finished([await queue.add("f", {}, { delay: 200 })]);
  assert.ok(Date.now() - start >= 200);
  assert.equal(order.join(""), "abcdef");
});

await withQueue("retries", async ({ queue, work, finished }) => {
  work(async (job) => {
    await job.log(`attempt ${job.attemptsMade}`);
    await job.updateProgress({ attempt: job.attemptsMade });
    if (job.attemptsMade < 2) throw new Error("not yet");
    return { text: "é/😀" };
  });
  const job = await queue.add("flaky", {}, { attempts: 3, backoff: { type: "exponential", delay: 20 } });
  assert.deepEqual(await finished([job]), [{ text: "é/😀" }]);
  assert.equal((await queue.getJobLogs(job.id)).count, 3);
  await assert.rejects(finished([await queue.add("doomed", {})]), /not yet/);
  assert.equal(await queue.getFailedCount(), 1);
});

await withQueue("control", async ({ queue, work, finished }) => {
  await queue.pause();
  const first = await queue.add("x", {}, { deduplication: { id: "same" } });
  const second = await queue.add("x", {}, { deduplication: { id: "same" } });
  assert.equal(second.id, first.id);
  const more = await queue.addBulk([1, 2, 3].map(() => ({ name: "y", data: {} })));
  work(async () => Date.now(), { limiter: { max: 2, duration: 200 } });
  const start = Date.now();
  await queue.resume();
  const times = await finished([first, ...more]);
  assert.ok(times[2] - start >= 190);
});

await withQueue("schedule", async ({ queue, work }) => {
  await queue.upsertJobScheduler("tick", { every: 100 });
  let ticks = 0;
  await new Promise((resolve) => work(async () => ++ticks === 3 && resolve()));
  assert.equal(await queue.getJobSchedulersCount(), 1);
  assert.ok(await queue.removeJobScheduler("tick"));
});

// A child"s script moves its parent, whose keys it reads from the child"s hash.
await withQueue("parents", async ({ work, finished }) => {
  const flow = new FlowProducer({ connection });
  work(async ({ data }) => data.n, { concurrency: 4 }, "children");
  work(async (job) => Object.values(await job.getChildrenValues()).reduce((a, b) => a + b));
  const children = [1, 2, 3, 4].map((n) => ({ name: "part", queueName: "children", data: { n } }));
  const { job } = await flow.add({ name: "sum", queueName: "parents", children });
  assert.deepEqual(await finished([job]), [10]);
  await flow.close();
});
