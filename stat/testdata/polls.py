"""Two threads that sleep in a call which a ptrace stop would interrupt."""
import select
import threading


def worker():
    select.epoll().poll()  # here: worker


def wait():
    select.epoll().poll()  # here: poll


threading.Thread(target=worker, daemon=True).start()
wait()  # here: wait
