"""Definitions, the refresh plan, sensors, schedules and the command line."""

import os

# By default, an idle thread of OpenBLAS keeps its core busy for 2²⁶ cycles. Other threads and helpers need that core.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
