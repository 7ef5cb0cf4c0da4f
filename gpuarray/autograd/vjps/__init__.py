"""Vector-Jacobian products, a file per topic. Importing one registers them."""
