#!/bin/sh
echo "PASSWORD" > /etc/password
