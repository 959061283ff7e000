"""Learners on streams, window by window, and the tables of their scores.

`grid` checks the request, and names its learners and streams as `recipes`. It cuts the work into
`passes` over a stream, which `schedule` runs here or on workers. A pass feeds each learner, through
`adapters`, to one of the `trials`, and those fill in the `result`. A `report` compares
its learners over all streams. `elbow` stands apart.
"""
