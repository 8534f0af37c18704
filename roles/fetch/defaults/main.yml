---
fetch_clients: []
