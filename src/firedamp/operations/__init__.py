"""What unattended operation keeps and sends: the prediction record, alerts, and run stamps."""
