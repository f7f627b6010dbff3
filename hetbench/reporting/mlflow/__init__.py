"""Mirror sweeps into MLflow. `tracking` is the way in.

MLflow takes seconds to import, so it is imported only where a function needs it. Three files rest
on more than its public interface, and each says why: `sqlite` on its database, `server` on its web
server, and `view` on the format of a saved view. So pyproject.toml allows only tested versions.
"""
