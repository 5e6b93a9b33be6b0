"""What is kept between runs. All of it but the secret is a cache that the server can refill."""
