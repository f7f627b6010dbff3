"""Tables, figures, the HTML report and MLflow, all made from a sweep's folder."""
