"""Plain, dependent and retried jobs through RQ."""

import operator
import sys

from redis import Redis
from rq import Queue, Retry, Worker

connection = Redis.from_url(f"redis://{sys.argv[1]}")
queue = Queue(connection=connection)

products = [queue.enqueue(operator.mul, n, n) for n in range(10)]
dependent = queue.enqueue(operator.add, 1, 2, depends_on=products[-1])
hopeless = queue.enqueue(operator.truediv, 1, 0, retry=Retry(max=2))

Worker([queue], connection=connection).work(burst=True, logging_level="CRITICAL")

assert [job.return_value() for job in products] == [n * n for n in range(10)]
assert dependent.return_value() == 3
assert queue.failed_job_registry.get_job_ids() == [hopeless.id]
assert "ZeroDivisionError" in hopeless.latest_result().exc_string
assert queue.finished_job_registry.count == 11
assert queue.is_empty()
