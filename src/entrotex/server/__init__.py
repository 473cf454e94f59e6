"""`entrotex serve`: a model of any task behind HTTP.

`connections` opens the port, `app` holds the routes and their guards, `uploads` turns a request's
body into an answer, and `page.html` lets a person drop an image.
"""
