"""One module for each older format of the store. `database.MIGRATIONS` lists them."""
