"""Which stretchers a scene has, what each depends on, and reading their inputs."""
