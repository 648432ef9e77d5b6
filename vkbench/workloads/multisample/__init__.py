"""What `msaa`, `scene` and `behaviour` share: a multisampled frame, its axes, its checks and its faults."""
