"""The public functions: the only place that joins the other layers."""
