"""A Python program that waits in one of several ways. usage: python_waits.py WAY

It prints "ready" first. Tests find a line by the comment that ends it.
"""

import ctypes
import multiprocessing
import sys
import threading
import time

cache_lock, log_lock = threading.Lock(), threading.Lock()
forking = multiprocessing.get_context("fork")


def ready():
    print("ready", flush=True)


def lock_order():
    both_hold = threading.Barrier(2)

    def refresh():
        with log_lock:
            both_hold.wait()
            cache_lock.acquire()  # refresh

    threading.Thread(target=refresh).start()
    with cache_lock:
        both_hold.wait()
        ready()
        log_lock.acquire()  # lookup


def lock_across_fork():
    def log():
        ready()
        log_lock.acquire()  # log

    child = forking.Process(target=log)
    with log_lock:
        child.start()
    child.join()


def join_with_gil():
    extension = ctypes.PyDLL("./extension.so")
    ready()
    extension.close_group()  # close


def busy_pool():
    """No fault: one worker has a long task, and the other is idle."""
    with forking.Pool(2) as pool:
        pool.map(long_task, [0])


def long_task(_):
    ready()
    time.sleep(3600)


def computing_pool():
    with forking.Pool(1) as pool:
        pool.map(count, [0])


def count(number):
    ready()
    while True:
        number += 1


globals()[sys.argv[1]]()
