package main

type serviceCommands struct{}
