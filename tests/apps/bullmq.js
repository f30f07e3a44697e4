// Plain, delayed, prioritised, retried and dependent jobs through BullMQ.
import assert from "node:assert/strict";
import { FlowProducer, Queue, QueueEvents, Worker } from "bullmq";

const [host, port] = process.argv[2].split(":");
const options = { connection: { host, port: Number(port) } };

const queue = new Queue("work", options);
const events = new QueueEvents("work", options);
const flows = new FlowProducer(options);
await events.waitUntilReady();

const handlers = {
  square: (job) => job.data.n ** 2,
  flaky: (job) => {
    if (job.attemptsMade < 2) throw new Error("not yet");
    return job.attemptsMade;
  },
  sum: async (job) => Object.values(await job.getChildrenValues()).reduce((a, b) => a + b),
};
const workers = [1, 2].map(() => new Worker("work", async (job) => handlers[job.name](job), { ...options, concurrency: 8 }));

const numbers = Array.from({ length: 300 }, (_, n) => n);
const variants = [{}, { delay: 50 }, { priority: 5 }];
const squares = await queue.addBulk(numbers.map((n) => ({ name: "square", data: { n }, opts: variants[n % 3] })));
const flaky = await queue.add("flaky", {}, { attempts: 3, backoff: 10 });
const hopeless = await queue.add("flaky", {}, { attempts: 2 });
const flow = await flows.add({
  name: "sum",
  queueName: "work",
  children: [3, 4].map((n) => ({ name: "square", queueName: "work", data: { n } })),
});

for (const [n, job] of squares.entries()) assert.equal(await job.waitUntilFinished(events), n ** 2);
assert.equal(await flaky.waitUntilFinished(events), 2);
await assert.rejects(hopeless.waitUntilFinished(events), /not yet/);
assert.equal(await flow.job.waitUntilFinished(events), 25);
assert.deepEqual(await queue.getJobCounts("completed", "failed", "active"), { completed: 304, failed: 1, active: 0 });

await Promise.all([...workers, events, flows].map((part) => part.close()));
await queue.obliterate();
assert.equal(await queue.getJob(flaky.id), undefined);
await queue.close();
